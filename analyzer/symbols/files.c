#include "analyzer/symbols/files.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

int tc_open_regular_file(const char *path, struct stat *status)
{
    if (stat(path, status) != 0)
        return -1;
    if (!S_ISREG(status->st_mode)) {
        errno = S_ISDIR(status->st_mode) ? EISDIR : ESPIPE;
        return -1;
    }
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

size_t tc_read_at(int file, void *buffer, size_t size, uint64_t offset)
{
    size_t done = 0;

    while (done < size && offset <= (uint64_t)INT64_MAX - size) {
        ssize_t got = pread(file, (char *)buffer + done, size - done, (off_t)(offset + done));

        if (got > 0)
            done += (size_t)got;
        else if (got == 0 || errno != EINTR)
            break;
    }
    return done;
}
