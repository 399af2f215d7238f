#include "preload/system/last_thread.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#define OURS "tracecp-" /* the sampler's name begins so too */
#define MARK OURS "cupti"
#define THREADS "/proc/self/task"

/* A new thread takes the name of the one that starts it. */
struct tc_thread_name tc_begin_marking_threads(void)
{
    struct tc_thread_name name = {""};
    if (prctl(PR_GET_NAME, name.text) == 0)
        prctl(PR_SET_NAME, MARK);
    return name;
}

void tc_end_marking_threads(struct tc_thread_name name)
{
    prctl(PR_SET_NAME, name.text);
}

static bool is_marked(const char *path)
{
    char name[sizeof(struct tc_thread_name) + 1] = "";
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    bool has_name = read(file, name, sizeof name - 1) > 0;
    close(file);
    return has_name && strncmp(name, OURS, strlen(OURS)) == 0;
}

static size_t count_marked(void)
{
    glob_t names;
    size_t count = 0;
    if (glob(THREADS "/*/comm", GLOB_NOSORT, NULL, &names) != 0)
        return 0;
    for (size_t i = 0; i < names.gl_pathc; i++)
        count += is_marked(names.gl_pathv[i]);
    globfree(&names);
    return count;
}

/* The link goes when the main thread ends, and reading it needs no descriptor. */
static bool has_main_thread_ended(void)
{
    char first = 0;
    return readlink("/proc/self/exe", &first, 1) < 0 && errno == ENOENT;
}

bool tc_is_last_thread(void)
{
    if (!has_main_thread_ended())
        return false;
    /* The folder has two links, and one for each thread: the main one, ours, and the marked. */
    size_t links = 2 + 2 + count_marked();
    struct stat status;
    return stat(THREADS, &status) == 0 && status.st_nlink == links;
}
