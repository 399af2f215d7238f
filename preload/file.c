#include "preload/file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyzer/util/array.h"
#include "preload/output.h"
#include "preload/recorder.h"
#include "preload/settings.h"
#include "preload/system.h"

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

static int write_zeros(uint64_t offset, uint64_t end)
{
    static char zeros[TC_RECORDING_PAGE];
    while (offset < end) {
        ssize_t done = pwrite(descriptor, zeros, TC_MIN(sizeof zeros, end - offset), (off_t)offset);
        if (done <= 0)
            return done < 0 ? errno : ENOSPC;
        offset += (uint64_t)done;
    }
    return 0;
}

/* Writing to a mapped hole on a full disk would raise SIGBUS, so the blocks are taken first. */
static int take_blocks(uint32_t size)
{
    if (fallocate(descriptor, 0, (off_t)file_size, size) == 0)
        return 0;
    return errno == ENOSPC || errno == EDQUOT ? errno : write_zeros(file_size, file_size + size);
}

static void unmap(void *start, size_t size)
{
    size_t slack = (uintptr_t)start % (size_t)getpagesize();
    munmap((char *)start - slack, slack + size);
}

/* Returns 0 or the cause. */
static int extend(uint32_t size, void **start)
{
    int cause = check_descriptor();
    if (cause == 0)
        cause = take_blocks(size);
    if (cause != 0)
        return cause;
    size_t slack = file_size % (size_t)getpagesize();
    char *memory = mmap(NULL, slack + size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor,
                        (off_t)(file_size - slack));
    if (memory == MAP_FAILED)
        return errno;
    /* One fault for all pages is cheaper, and fails with an error where a write would SIGBUS. */
    if (madvise(memory, slack + size, MADV_POPULATE_WRITE) != 0 && errno == EFAULT) {
        munmap(memory, slack + size);
        return ENOSPC;
    }
    *start = memory + slack;
    file_size += size;
    return 0;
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
    void *start = NULL;
    int cause = extend(size, &start);
    if (!start) {
        if (cause != EMFILE && cause != ENFILE && cause != ENOMEM)
            stop(strerror(cause));
        return NULL;
    }
    struct tc_chunk *chunk = start;
    chunk->type = (uint16_t)type;
    chunk->record_size = type == TC_CHUNK_RECORDS ? sizeof(union tc_record) : 0;
    chunk->size = size;
    chunk->thread = thread;
    TC_STORE(chunk->magic, TC_CHUNK_MAGIC);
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
    errno = saved_errno;
    return chunk;
}

void tc_file_release_chunk(struct tc_chunk *chunk)
{
    if (chunk)
        unmap(chunk, chunk->size);
}

/* Written in one piece, so that a kill leaves no file with half a header. */
static int write_header(void)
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
    char page[TC_RECORDING_PAGE] = {0};
    memcpy(page, &first, sizeof first);
    if (system_size_limit() < sizeof page)
        return EFBIG;
    ssize_t done = pwrite(descriptor, page, sizeof page, 0);
    if (done < 0)
        return errno;
    return done == sizeof page ? 0 : ENOSPC;
}

bool tc_file_create(struct tc_error *error)
{
    int file = tc_output_create(error);
    if (file < 0)
        return false;
    descriptor = move_high(file);
    void *start = NULL;
    int cause = fstat(descriptor, &identity) == 0 ? write_header() : errno;
    if (cause == 0)
        cause = extend(TC_RECORDING_PAGE, &start);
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
