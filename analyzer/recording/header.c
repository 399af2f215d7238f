/* A recording's header, which is all that some callers need. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "analyzer/recording/chunks.h"
#include "analyzer/symbols/files.h"
#include "tracecp/recording_reader.h"
#include "tracecp/version.h"

#define MAGIC_SIZE (sizeof TC_RECORDING_MAGIC - 1)
#define SIZE_IN_VERSION_1 offsetof(struct tc_recording_header, chunk_count)

bool tc_is_recording(const void *start, size_t length)
{
    return length >= MAGIC_SIZE && memcmp(start, TC_RECORDING_MAGIC, MAGIC_SIZE) == 0;
}

static bool read_header(int file, const char *path, struct tc_recording_header *header,
                        struct tc_error *error)
{
    size_t size = tc_read_at(file, header, sizeof *header, 0);

    if (size == 0)
        return tc_fail(error, "%s: the file is empty", path);
    if (memcmp(header->magic, TC_RECORDING_MAGIC, TC_MIN(size, MAGIC_SIZE)) != 0)
        return tc_fail(error, "%s: not a tracecp recording", path);
    if (size >= offsetof(struct tc_recording_header, header_size) &&
        header->version > TC_RECORDING_VERSION)
        return tc_fail(error,
                       "%s: the recording has format version %" PRIu32 ", and tracecp " TC_VERSION
                       " reads up to version %d: use a newer tracecp",
                       path, header->version, TC_RECORDING_VERSION);
    if (size < sizeof *header)
        return tc_fail(error, "%s: the recording is cut short at byte %zu, inside its header", path,
                       size);
    if (header->version == 0 || header->header_size == 0 ||
        header->header_size % TC_RECORDING_PAGE != 0)
        return tc_fail(error, "%s: the recording's header is damaged", path);
    if (header->version == 1)
        memset((char *)header + SIZE_IN_VERSION_1, 0, sizeof *header - SIZE_IN_VERSION_1);
    return true;
}

int tc_open_recording_file(const char *path, struct tc_recording_header *header,
                           struct tc_error *error)
{
    struct stat status;
    int file = tc_open_regular_file(path, &status);

    if (file < 0) {
        tc_fail(error, "%s: %s", path,
                errno == ESPIPE ? "a recording must be a regular file" : strerror(errno));
    } else if (!read_header(file, path, header, error)) {
        close(file);
        return -1;
    }
    return file;
}

bool tc_recording_read_status(const char *path, struct tc_recording_status *status)
{
    struct tc_recording_header header;
    struct tc_error error;
    int file = tc_open_recording_file(path, &header, &error);

    if (file < 0)
        return false;
    close(file);
    *status = (struct tc_recording_status){header.pid, header.flags & TC_RECORDING_ENDED,
                                           header.flags & TC_RECORDING_EXITED,
                                           header.exit_status != 0 || header.fatal_signal != 0};
    return true;
}

bool tc_recording_note_fatal_signal(const char *path, int number)
{
    int file = open(path, O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    int32_t field = number;

    if (file < 0)
        return false;
    bool is_noted = pwrite(file, &field, sizeof field,
                           offsetof(struct tc_recording_header, fatal_signal)) == sizeof field;
    return close(file) == 0 && is_noted;
}
