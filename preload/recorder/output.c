#include "preload/recorder/output.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "preload/system/settings.h"
#include "tracecp/recording_reader.h"

enum {
    NAME_SIZE = 128,
    LONGEST_PROGRAM_NAME = 48,
    MOST_NAMESAKES = 100000
};

static char folder[PATH_MAX + NAME_SIZE + 1];
static char recording[sizeof folder + sizeof TC_RECORDING_FILE];

static bool cannot_write(struct tc_error *error, const char *path)
{
    return tc_fail(error, "cannot write to %s: %s", path, strerror(errno));
}

/* Whether this is a link that belongs to neither us, root nor the owner of its folder. */
static bool is_planted(const char *path, const struct stat *parent)
{
    struct stat link;
    return lstat(path, &link) == 0 && S_ISLNK(link.st_mode) && link.st_uid != geteuid() &&
           link.st_uid != 0 && link.st_uid != parent->st_uid;
}

static bool make_folders(const char *output, struct tc_error *error)
{
    struct stat parent = {0};
    char path[PATH_MAX] = "";
    for (size_t length = 0; output[length];) {
        length += 1 + strcspn(output + length + 1, "/");
        memcpy(path, output, length);
        if (is_planted(path, &parent))
            return tc_fail(error, "cannot write to %s: %s is another user's link", output, path);
        if (stat(path, &parent) != 0 && mkdir(path, 0777) != 0 && errno != EEXIST)
            return cannot_write(error, output);
    }
    return true;
}

/* PROGRAM[-rankN]-PID, in characters that need no quoting. */
static size_t name_process(char *name)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-";
    const char *program = program_invocation_short_name;
    size_t length = 0;
    for (program += strspn(program, ".-"); *program && length < LONGEST_PROGRAM_NAME; program++)
        name[length++] = (char)(strchr(plain, *program) ? *program : '_');
    if (length == 0)
        length = (size_t)snprintf(name, NAME_SIZE, "process");
    int64_t rank = tc_rank();
    if (rank >= 0)
        length += (size_t)snprintf(name + length, NAME_SIZE - length, "-rank%" PRId64, rank);
    return length + (size_t)snprintf(name + length, NAME_SIZE - length, "-%d", getpid());
}

/* Process ids repeat: in containers, across hosts and after exec. */
static bool make_own_folder(const char *output, struct tc_error *error)
{
    char name[NAME_SIZE];
    size_t length = name_process(name);
    for (int number = 2; number < MOST_NAMESAKES; number++) {
        snprintf(folder, sizeof folder, "%s/%s", output, name);
        if (mkdir(folder, 0700) == 0)
            return true;
        if (errno != EEXIST)
            break;
        snprintf(name + length, sizeof name - length, "-%d", number);
    }
    return cannot_write(error, output);
}

static int create_recording(void)
{
    int directory = open(folder, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (directory < 0)
        return -1;
    int file = openat(directory, TC_RECORDING_FILE, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    int cause = errno;
    close(directory);
    errno = cause;
    return file;
}

int tc_output_create(struct tc_error *error)
{
    const char *output = tc_settings()->output;
    if (!make_folders(output, error) || !make_own_folder(output, error))
        return -1;
    snprintf(recording, sizeof recording, "%s/%s", folder, TC_RECORDING_FILE);
    int file = create_recording();
    if (file < 0) {
        cannot_write(error, folder);
        rmdir(folder);
    }
    return file;
}

void tc_output_remove(void)
{
    unlink(recording);
    rmdir(folder);
}

const char *tc_output_folder(void)
{
    return folder;
}

const char *tc_output_recording(void)
{
    return recording;
}
