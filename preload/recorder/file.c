#include "preload/recorder/file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "common/array.h"
#include "preload/recorder/output.h"
#include "preload/system/settings.h"
#include "preload/system/system.h"

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

#define MOST_KEPT_FOR_DEVICE (UINT64_C(32) << 20)
#define MOST_KEPT_FOR_PROGRAM (UINT64_C(4) << 30)

/* Out of the way of the descriptors that the program expects to get. */
enum {
    HIGH_DESCRIPTOR = 900
};

static struct tc_recording_header *header;
static struct tc_lock lock = TC_LOCK_INITIALIZER;
static int descriptor = -1;
static struct stat identity;
static uint64_t claimed_size;
static uint64_t free_at_start;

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

/* Returns 0 or the cause. */
static int write_zeros(int file, uint64_t offset, uint32_t size)
{
    static char zeros[256 << 10];
    for (size_t done = 0; done < size;) {
        ssize_t written =
            pwrite(file, zeros, TC_MIN(sizeof zeros, size - done), (off_t)(offset + done));
        if (written < 0 && errno == EINTR)
            continue;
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

/*
 * Writing to a mapped hole on a full disk would raise SIGBUS, so the blocks are taken first. It is
 * also twice as fast to write the pages as to fault them in. Returns 0 or the cause.
 */
static int map_zeros(int file, uint64_t offset, uint32_t size, void **mapped)
{
    if (fallocate(file, FALLOC_FL_KEEP_SIZE, (off_t)offset, size) != 0 &&
        (errno == ENOSPC || errno == EDQUOT))
        return errno;
    int cause = write_zeros(file, offset, size);
    if (cause != 0)
        return cause;
    size_t slack = slack_of(offset);
    char *memory =
        mmap(NULL, slack + size, PROT_READ | PROT_WRITE, MAP_SHARED, file, (off_t)(offset - slack));
    if (memory == MAP_FAILED)
        return errno;
    if (!make_writable(memory + slack, size)) {
        unmap(memory + slack, size);
        return ENOSPC;
    }
    *mapped = memory + slack;
    return 0;
}

/* Growing past this would raise SIGXFSZ. */
static uint64_t system_size_limit(void)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) == 0 ? limit.rlim_cur : UINT64_MAX;
}

static uint64_t free_on_disk(int file)
{
    struct statvfs disk;
    return fstatvfs(file, &disk) == 0 && disk.f_blocks > 0 ? (uint64_t)disk.f_bavail * disk.f_frsize
                                                           : UINT64_MAX;
}

static void stop(const char *reason)
{
    static bool is_stopping;
    if (TC_EXCHANGE(is_stopping, true))
        return;
    snprintf(header->stop_reason, sizeof header->stop_reason,
             "The recording stopped before the program did: %s.", reason);
    TC_STORE(header->stopped_ns, tc_now());
}

/* Calls stop sooner than device records do, so that the work of every recorded call fits. */
static uint64_t kept_for_device(uint64_t room, bool is_for_thread)
{
    return is_for_thread ? TC_MIN(room / 2, MOST_KEPT_FOR_DEVICE) : 0;
}

static bool leaves_room_on_disk(int file, uint32_t size, bool is_for_thread)
{
    uint64_t for_program = TC_MIN(free_at_start / 2, MOST_KEPT_FOR_PROGRAM);
    if (free_on_disk(file) >=
        size + for_program + kept_for_device(free_at_start - for_program, is_for_thread))
        return true;
    char reason[128];
    snprintf(reason, sizeof reason, "it leaves the last %" PRIu64 " KiB of its disk to the program",
             for_program >> 10);
    stop(reason);
    return false;
}

/* Gives the offset of `size` bytes of the file that no other thread gets, or 0. */
static uint64_t claim(uint32_t size, bool is_for_thread)
{
    uint64_t limit = TC_MIN(tc_settings()->max_size, system_size_limit());
    for (uint64_t offset; (offset = TC_LOAD(claimed_size)) + size <=
                          limit - kept_for_device(limit, is_for_thread);) {
        if (TC_COMPARE_AND_SWAP(claimed_size, offset, offset + size))
            return offset;
    }
    char reason[128];
    snprintf(reason, sizeof reason, "it came near its size limit of %" PRIu64 " bytes (%s)", limit,
             limit == tc_settings()->max_size ? "TRACECP_MAX_SIZE" : "ulimit -f");
    stop(reason);
    return 0;
}

static void begin_chunk(struct tc_chunk *chunk, enum tc_chunk_type type, uint32_t size,
                        uint32_t thread)
{
    chunk->type = (uint16_t)type;
    chunk->record_size = type == TC_CHUNK_RECORDS ? sizeof(union tc_record) : 0;
    chunk->size = size;
    chunk->thread = thread;
    TC_STORE(chunk->magic, TC_CHUNK_MAGIC);
}

static void note_size(uint64_t size)
{
    for (uint64_t before; (before = TC_LOAD(header->file_size)) < size;)
        TC_COMPARE_AND_SWAP(header->file_size, before, size);
}

/* No lock is held while the disk is written, so a slow one holds up only the thread that writes. */
static struct tc_chunk *add_chunk(enum tc_chunk_type type, uint32_t size, uint32_t thread)
{
    tc_lock(&lock);
    int cause = check_descriptor();
    int file = descriptor;
    tc_unlock(&lock);
    void *chunk = NULL;
    if (cause == 0) {
        uint64_t offset =
            leaves_room_on_disk(file, size, thread != 0) ? claim(size, thread != 0) : 0;
        if (offset == 0)
            return NULL;
        cause = map_zeros(file, offset, size, &chunk);
        if (chunk) {
            begin_chunk(chunk, type, size, thread);
            note_size(offset + size);
        }
    }
    if (cause != 0 && cause != EMFILE && cause != ENFILE && cause != ENOMEM)
        stop(strerror(cause));
    return chunk;
}

struct tc_chunk *tc_file_add_chunk(enum tc_chunk_type type, uint32_t size, uint32_t thread)
{
    if (!tc_file_header() || (thread != 0 && tc_file_stopped()))
        return NULL;
    int saved_errno = errno;
    int cancel_state = 0;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    struct tc_chunk *chunk = add_chunk(type, size, thread);
    pthread_setcancelstate(cancel_state, NULL);
    errno = saved_errno;
    return chunk;
}

void tc_file_release_chunk(struct tc_chunk *chunk)
{
    if (chunk)
        unmap(chunk, chunk->size);
}

/* Written, not stored through the mapping, so that a kill leaves all of it or an empty file. */
static int write_header(uint64_t file_size)
{
    static union {
        struct tc_recording_header header;
        char page[TC_RECORDING_PAGE];
    } first;
    first.header = (struct tc_recording_header){
        .version = TC_RECORDING_VERSION,
        .header_size = TC_RECORDING_PAGE,
        .pid = getpid(),
        .rank = -1,
        .cuda_version = -1,
        .driver_version = -1,
        .cupti_version = -1,
        .start_ns = tc_now(),
        .start_realtime_ns = tc_read_clock(CLOCK_REALTIME),
        .file_size = TC_RECORDING_PAGE,
    };
    first.header.alive_ns = first.header.start_ns;
    memcpy(first.header.magic, TC_RECORDING_MAGIC, sizeof first.header.magic);
    if (system_size_limit() < file_size)
        return EFBIG;
    if (free_at_start / 2 < file_size)
        return ENOSPC;
    ssize_t written = pwrite(descriptor, first.page, sizeof first.page, 0);
    return written == sizeof first.page ? 0 : written < 0 ? errno : ENOSPC;
}

static int start_file(uint32_t blob_size, struct tc_chunk **blobs)
{
    claimed_size = TC_RECORDING_PAGE + blob_size;
    free_at_start = free_on_disk(descriptor);
    int cause = fstat(descriptor, &identity) == 0 ? write_header(claimed_size) : errno;
    if (cause == 0)
        cause = map_zeros(descriptor, TC_RECORDING_PAGE, blob_size, (void **)blobs);
    if (cause != 0)
        return cause;
    begin_chunk(*blobs, TC_CHUNK_BLOBS, blob_size, 0);
    struct tc_recording_header *mapped =
        mmap(NULL, TC_RECORDING_PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    if (mapped == MAP_FAILED)
        return errno;
    mapped->file_size = claimed_size;
    /* Last, when nothing can fail: a thread that has seen the header relies on its staying. */
    TC_STORE(header, mapped);
    return 0;
}

bool tc_file_create(uint32_t blob_size, struct tc_chunk **blobs, struct tc_error *error)
{
    int file = tc_output_create(error);
    if (file < 0)
        return false;
    descriptor = move_high(file);
    int cause = start_file(blob_size, blobs);
    if (cause == 0)
        return true;
    close(descriptor);
    tc_output_remove();
    return tc_fail(error, "cannot write to %s: %s", tc_settings()->output, strerror(cause));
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
