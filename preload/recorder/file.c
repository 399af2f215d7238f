#include "preload/recorder/file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "common/array.h"
#include "preload/recorder/output.h"
#include "preload/recorder/recorder.h"
#include "preload/system/settings.h"
#include "preload/system/system.h"

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

#define MOST_KEPT_FOR_DEVICE (UINT64_C(32) << 20)

/* Out of the way of the descriptors that the program expects to get. */
enum {
    HIGH_DESCRIPTOR = 900
};

static struct tc_recording_header *header;
static struct tc_lock lock = TC_LOCK_INITIALIZER;
static int descriptor = -1;
static struct stat identity;
static uint64_t file_size;

static int move_high(int file)
{
    int high = fcntl(file, F_DUPFD_CLOEXEC, HIGH_DESCRIPTOR);
    if (high < 0)
        high = fcntl(file, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (high < 0)
        return file;
    close(file);
    return high;
}

static bool is_recording(int file)
{
    struct stat status;
    return fstat(file, &status) == 0 && status.st_dev == identity.st_dev &&
           status.st_ino == identity.st_ino;
}

/* The program may have closed our descriptor, and may have reused its number. */
static int check_descriptor(void)
{
    if (is_recording(descriptor))
        return 0;
    int file = open(tc_output_recording(), O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (file < 0)
        return errno;
    if (!is_recording(file)) {
        close(file);
        return ESTALE;
    }
    descriptor = move_high(file);
    return 0;
}

/* Appends `start`, then zeros. Returns 0 or the cause. */
static int write_piece(const void *start, size_t start_size, uint32_t size)
{
    static char zeros[256 << 10];
    for (size_t done = 0; done < size;) {
        size_t first = done == 0 ? start_size : 0;
        struct iovec parts[] = {{(void *)start, first},
                                {zeros, TC_MIN(sizeof zeros, size - done - first)}};
        ssize_t written = pwritev(descriptor, parts, 2, (off_t)(file_size + done));
        if (written <= 0)
            return written < 0 ? errno : ENOSPC;
        done += (size_t)written;
    }
    return 0;
}

static size_t slack_of(uint64_t offset)
{
    return offset % (size_t)getpagesize();
}

/*
 * Writing to a mapped hole on a full disk would raise SIGBUS, so the blocks are taken first. It is
 * also twice as fast to write the pages as to fault them in. Returns 0 or the cause.
 */
static int extend(const void *start, size_t start_size, uint32_t size, void **mapped)
{
    int cause = check_descriptor();
    if (cause != 0)
        return cause;
    if (fallocate(descriptor, FALLOC_FL_KEEP_SIZE, (off_t)file_size, size) != 0 &&
        (errno == ENOSPC || errno == EDQUOT))
        return errno;
    cause = write_piece(start, start_size, size);
    if (cause != 0)
        return ftruncate(descriptor, (off_t)file_size) == 0 ? cause : EIO;
    size_t slack = slack_of(file_size);
    char *memory = mmap(NULL, slack + size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor,
                        (off_t)(file_size - slack));
    file_size += size;
    if (memory == MAP_FAILED)
        return errno;
    *mapped = memory + slack;
    return 0;
}

static void unmap(void *start, size_t size)
{
    size_t slack = slack_of((uintptr_t)start);
    munmap((char *)start - slack, slack + size);
}

/* One fault for all pages is cheaper, and fails with an error where a write would raise SIGBUS. */
static bool make_writable(void *start, size_t size)
{
    size_t slack = slack_of((uintptr_t)start);
    return madvise((char *)start - slack, slack + size, MADV_POPULATE_WRITE) == 0 ||
           errno != EFAULT;
}

/* Growing past this would raise SIGXFSZ. */
static uint64_t system_size_limit(void)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) == 0 ? limit.rlim_cur : UINT64_MAX;
}

static void stop(const char *reason)
{
    if (tc_file_stopped())
        return;
    snprintf(header->stop_reason, sizeof header->stop_reason,
             "The recording stopped before the program did: %s.", reason);
    TC_STORE(header->stopped_ns, tc_now());
}

static bool fits(uint32_t size, bool is_for_thread)
{
    uint64_t limit = TC_MIN(tc_settings()->max_size, system_size_limit());
    uint64_t kept = is_for_thread ? TC_MIN(limit / 2, MOST_KEPT_FOR_DEVICE) : 0;
    if (file_size + size <= limit - kept)
        return true;
    char reason[128];
    snprintf(reason, sizeof reason, "it came near its size limit of %" PRIu64 " bytes (%s)", limit,
             limit == tc_settings()->max_size ? "TRACECP_MAX_SIZE" : "ulimit -f");
    stop(reason);
    return false;
}

static struct tc_chunk *add_chunk(enum tc_chunk_type type, uint32_t size, uint32_t thread)
{
    if ((thread != 0 && tc_file_stopped()) || !fits(size, thread != 0))
        return NULL;
    struct tc_chunk start = {.magic = TC_CHUNK_MAGIC,
                             .type = (uint16_t)type,
                             .record_size = type == TC_CHUNK_RECORDS ? sizeof(union tc_record) : 0,
                             .size = size,
                             .thread = thread};
    void *chunk = NULL;
    int cause = extend(&start, sizeof start, size, &chunk);
    if (cause != 0 && cause != EMFILE && cause != ENFILE && cause != ENOMEM)
        stop(strerror(cause));
    TC_STORE(header->file_size, file_size);
    return chunk;
}

struct tc_chunk *tc_file_add_chunk(enum tc_chunk_type type, uint32_t size, uint32_t thread)
{
    if (!tc_file_header())
        return NULL;
    int saved_errno = errno;
    tc_lock(&lock);
    struct tc_chunk *chunk = add_chunk(type, size, thread);
    tc_unlock(&lock);
    if (chunk && !make_writable(chunk, size)) {
        unmap(chunk, size);
        chunk = NULL;
        tc_lock(&lock);
        stop(strerror(ENOSPC));
        tc_unlock(&lock);
    }
    errno = saved_errno;
    return chunk;
}

void tc_file_release_chunk(struct tc_chunk *chunk)
{
    if (chunk)
        unmap(chunk, chunk->size);
}

static int write_header(void **mapped)
{
    struct tc_recording_header first = {
        .version = TC_RECORDING_VERSION,
        .header_size = TC_RECORDING_PAGE,
        .pid = getpid(),
        .rank = -1,
        .cuda_version = -1,
        .driver_version = -1,
        .cupti_version = -1,
        .start_ns = tc_now(),
        .start_realtime_ns = tc_realtime(),
        .file_size = TC_RECORDING_PAGE,
    };
    first.alive_ns = first.start_ns;
    memcpy(first.magic, TC_RECORDING_MAGIC, sizeof first.magic);
    if (system_size_limit() < TC_RECORDING_PAGE)
        return EFBIG;
    return extend(&first, sizeof first, TC_RECORDING_PAGE, mapped);
}

bool tc_file_create(struct tc_error *error)
{
    int file = tc_output_create(error);
    if (file < 0)
        return false;
    descriptor = move_high(file);
    void *start = NULL;
    int cause = fstat(descriptor, &identity) == 0 ? write_header(&start) : errno;
    if (cause != 0) {
        close(descriptor);
        tc_output_remove();
        return tc_fail(error, "cannot write to %s: %s", tc_settings()->output, strerror(cause));
    }
    TC_STORE(header, start);
    return true;
}

struct tc_recording_header *tc_file_header(void)
{
    return TC_LOAD(header);
}

void tc_file_set_flag(enum tc_recording_flag flag)
{
    if (tc_file_header())
        __atomic_or_fetch(&header->flags, flag, __ATOMIC_RELEASE);
}

bool tc_file_stopped(void)
{
    return tc_file_header() && TC_LOAD(header->stopped_ns) != 0;
}

void tc_file_disown(void)
{
    if (header && is_recording(descriptor))
        close(descriptor);
    TC_STORE(header, NULL);
}
