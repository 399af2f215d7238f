#include "cli/pipes.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/commands.h"

static FILE *open_nameless_file(const char *folder)
{
    char path[PATH_MAX];

    snprintf(path, sizeof path, "%s/tracecp-XXXXXX", folder);
    int descriptor = mkostemp(path, O_CLOEXEC);
    if (descriptor < 0)
        return NULL;
    unlink(path);
    return fdopen(descriptor, "w");
}

static bool copy_all(const char *path, FILE *copy)
{
    static char buffer[1 << 16];
    FILE *source = fopen(path, "re");
    size_t length;

    if (!source)
        return false;
    while ((length = fread(buffer, 1, sizeof buffer, source)) > 0 && !ferror(copy))
        fwrite(buffer, 1, length, copy);
    bool copied = !ferror(source) && !ferror(copy) && fflush(copy) == 0;
    fclose(source);
    return copied;
}

/* The descriptor behind a path such as /dev/stdin or a shell's <(...), or -1. */
static int descriptor_of(const char *path)
{
    static const char prefix[] = "/dev/fd/";

    if (strncmp(path, prefix, strlen(prefix)) == 0)
        return (int)strtol(path + strlen(prefix), NULL, 10);
    return strcmp(path, "/dev/stdin") == 0 ? STDIN_FILENO : -1;
}

/* Where it can, the copy takes the pipe's place, so that messages keep the user's name for it. */
static bool redirect(char **path, FILE *copy)
{
    int descriptor = descriptor_of(*path);
    char *new_path;

    if (descriptor >= 0)
        return dup2(fileno(copy), descriptor) >= 0;
    descriptor = dup(fileno(copy));
    if (descriptor < 0 || asprintf(&new_path, "/dev/fd/%d", descriptor) < 0)
        return false;
    *path = new_path;
    return true;
}

int tc_keep_pipes(char **paths, size_t count)
{
    const char *folder = getenv("TMPDIR");
    int status = TC_EXIT_DONE;
    struct stat file;

    if (!folder || !folder[0])
        folder = P_tmpdir;
    for (size_t i = 0; status == TC_EXIT_DONE && i < count; i++) {
        if (stat(paths[i], &file) != 0 || !S_ISFIFO(file.st_mode))
            continue;
        FILE *copy = open_nameless_file(folder);
        if (!copy || !copy_all(paths[i], copy) || !redirect(&paths[i], copy))
            status = tc_refuse("%s: cannot keep a copy of this pipe in %s (TMPDIR): %s", paths[i],
                               folder, strerror(errno));
        if (copy)
            fclose(copy);
    }
    return status;
}
