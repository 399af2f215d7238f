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
#include "common/machine.h"
#include "preload/recorder/output.h"
#include "preload/system/containers.h"
#include "preload/system/settings.h"
#include "preload/system/system.h"

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

/*
 * After all earlier stores and before all later ones: for a reader, and against a kill. On Arm an
 * atomic exchange would let later ones pass. The place must have no other writer.
 */
#define STORE_IN_TURN(place, value) (void)TC_COMPARE_AND_SWAP(place, place, value)

#define MOST_KEPT_FOR_DEVICE (UINT64_C(32) << 20)
#define MOST_KEPT_FOR_PROGRAM (UINT64_C(4) << 30)

/* Out of the way of the descriptors that the program expects to get. */
enum {
    HIGH_DESCRIPTOR = 900
};

static struct tc_recording_header *header;
static struct tc_lock lock = TC_LOCK_INITIALIZER;
static int descriptor = -1;
static TC_THREAD_LOCAL int own_descriptor = -1;
static struct stat identity;
static uint64_t claimed_size;
static uint64_t free_at_start;

/* The zeroed parts of the file that nothing uses, by offset. No two touch. */
struct extent {
    uint64_t offset, size;
};
static struct tc_bytes gaps;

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

/* Returns 0 or the cause. */
static int open_again(int *place)
{
    int file = open(tc_output_recording(), O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (file < 0)
        return errno;
    if (!is_recording(file)) {
        close(file);
        return ESTALE;
    }
    *place = move_high(file);
    return 0;
}

/* The program may have closed our descriptor, and may have reused its number. */
static int check_descriptor(void)
{
    return own_descriptor >= 0 || is_recording(descriptor) ? 0 : open_again(&descriptor);
}

bool tc_file_open_for_own_table(void)
{
    return open_again(&own_descriptor) == 0;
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
static int allocate(int file, uint64_t offset, uint32_t size)
{
    if (fallocate(file, FALLOC_FL_KEEP_SIZE, (off_t)offset, size) != 0 &&
        (errno == ENOSPC || errno == EDQUOT))
        return errno;
    return write_zeros(file, offset, size);
}

/* The system's pages may be larger than ours, and then neighbours share one. */
static int map(int file, struct tc_space *space, uint32_t size)
{
    size_t slack = slack_of(space->offset);
    char *memory = mmap(NULL, slack + size, PROT_READ | PROT_WRITE, MAP_SHARED, file,
                        (off_t)(space->offset - slack));
    if (memory == MAP_FAILED)
        return errno;
    if (!make_writable(memory + slack, size)) {
        unmap(memory + slack, size);
        return ENOSPC;
    }
    space->chunk = (struct tc_chunk *)(memory + slack);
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

uint64_t tc_file_limit(void)
{
    return TC_MIN(tc_settings()->max_size, system_size_limit());
}

static void stop(enum tc_purpose purpose, const char *reason)
{
    static bool is_stopping;
    if (purpose >= TC_FOR_SEGMENT || tc_settings()->drops_oldest || TC_EXCHANGE(is_stopping, true))
        return;
    snprintf(header->stop_reason, sizeof header->stop_reason,
             "The recording stopped before the program did: %s.", reason);
    TC_STORE(header->stopped_ns, tc_now());
}

/* Calls stop sooner than device records do, so that the work of every recorded call fits. */
static uint64_t kept_for_device(uint64_t room, enum tc_purpose purpose)
{
    if (purpose == TC_FOR_DEVICE || tc_settings()->drops_oldest ||
        (purpose == TC_FOR_SEGMENT && tc_file_stopped()))
        return 0;
    return TC_MIN(room / 2, MOST_KEPT_FOR_DEVICE);
}

static bool leaves_room_on_disk(int file, uint32_t size, enum tc_purpose purpose)
{
    uint64_t for_program = TC_MIN(free_at_start / 2, MOST_KEPT_FOR_PROGRAM);
    if (free_on_disk(file) >=
        size + for_program + kept_for_device(free_at_start - for_program, purpose))
        return true;
    char reason[128];
    snprintf(reason, sizeof reason, "it leaves the last %" PRIu64 " KiB of its disk to the program",
             for_program >> 10);
    stop(purpose, reason);
    return false;
}

/* Gives the offset of `size` bytes at the file's end that no other thread gets, or 0. */
static uint64_t claim(uint32_t size, enum tc_purpose purpose)
{
    uint64_t limit = tc_file_limit();
    tc_lock(&lock);
    uint64_t offset = claimed_size;
    bool fits = offset + size <= limit - kept_for_device(limit, purpose);
    claimed_size += fits ? size : 0;
    tc_unlock(&lock);
    if (fits)
        return offset;
    char reason[128];
    snprintf(reason, sizeof reason, "it came near its size limit of %" PRIu64 " bytes (%s)", limit,
             limit == tc_settings()->max_size ? "TRACECP_MAX_SIZE" : "ulimit -f");
    stop(purpose, reason);
    return 0;
}

static void note_size(uint64_t size)
{
    for (uint64_t before; (before = TC_LOAD(header->file_size)) < size;)
        TC_COMPARE_AND_SWAP(header->file_size, before, size);
}

/* The first that fits, or 0. Called with the lock held. */
static uint64_t take_gap(uint32_t size)
{
    for (size_t i = 0; i < TC_ITEM_COUNT(gaps, struct extent); i++) {
        struct extent *gap = &TC_ITEMS(gaps, struct extent)[i], whole = *gap;
        if (gap->size < size)
            continue;
        *gap = (struct extent){whole.offset + size, whole.size - size};
        if (gap->size == 0)
            tc_bytes_remove(&gaps, gap, sizeof *gap);
        return whole.offset;
    }
    return 0;
}

static void add_gap(struct extent added)
{
    tc_lock(&lock);
    size_t place = 0;
    while (place < TC_ITEM_COUNT(gaps, struct extent)) {
        struct extent *gap = &TC_ITEMS(gaps, struct extent)[place];
        if (gap->offset > added.offset + added.size)
            break;
        if (gap->offset + gap->size < added.offset) {
            place++;
        } else {
            added = (struct extent){TC_MIN(gap->offset, added.offset), gap->size + added.size};
            tc_bytes_remove(&gaps, gap, sizeof *gap);
        }
    }
    if (tc_bytes_reserve(&gaps, sizeof added)) {
        struct extent *gap = &TC_ITEMS(gaps, struct extent)[place];
        memmove(gap + 1, gap, gaps.size - place * sizeof added);
        *gap = added;
        gaps.size += sizeof added;
    }
    tc_unlock(&lock);
}

/* No lock is held while the disk is written, so a slow one holds up only the thread that writes. */
static int find_space(struct tc_space *space, uint32_t size, enum tc_purpose purpose)
{
    tc_lock(&lock);
    int cause = check_descriptor();
    int file = own_descriptor >= 0 ? own_descriptor : descriptor;
    if (cause == 0 && space->offset == 0)
        space->offset = take_gap(size);
    tc_unlock(&lock);
    if (cause == 0 && space->offset == 0) {
        if (purpose == TC_FOR_MOVING)
            return 0;
        uint64_t offset = leaves_room_on_disk(file, size, purpose) ? claim(size, purpose) : 0;
        if (offset == 0 || (cause = allocate(file, offset, size)) != 0)
            return cause;
        note_size(offset + size);
        space->offset = offset;
    }
    return cause == 0 ? map(file, space, size) : cause;
}

struct tc_space tc_file_take(uint32_t size, enum tc_purpose purpose)
{
    struct tc_space space = {0};
    int cause = find_space(&space, size, purpose);
    if (cause != 0 && cause != EMFILE && cause != ENFILE && cause != ENOMEM)
        stop(purpose, strerror(cause));
    if (space.chunk) {
        space.chunk->type = TC_CHUNK_UNUSED;
        space.chunk->size = size;
        space.chunk->check = ~size;
        STORE_IN_TURN(space.chunk->magic, TC_CHUNK_MAGIC);
    } else if (space.offset != 0) {
        add_gap((struct extent){space.offset, size});
    }
    return space;
}

struct tc_space tc_file_map(uint64_t offset, uint32_t size)
{
    struct tc_space space = {NULL, offset};
    find_space(&space, size, TC_FOR_SEGMENT);
    return space;
}

void tc_file_unmap(struct tc_space space)
{
    unmap(space.chunk, space.chunk->size);
}

void tc_file_empty(struct tc_chunk *chunk)
{
    TC_ADD(header->reuses, 1);
    STORE_IN_TURN(chunk->type, TC_CHUNK_UNUSED);
    memset(chunk + 1, 0, chunk->size - sizeof *chunk);
    chunk->packed = 0;
    TC_ADD(header->reuses, 1);
}

void tc_file_give_back(struct tc_space space)
{
    uint32_t size = space.chunk->size;
    STORE_IN_TURN(space.chunk->magic, 0);
    *space.chunk = (struct tc_chunk){0};
    TC_ADD(header->reuses, 1);
    unmap(space.chunk, size);
    add_gap((struct extent){space.offset, size});
}

uint64_t tc_file_trim(void)
{
    tc_lock(&lock);
    struct extent *last =
        gaps.size > 0 ? &TC_ITEMS(gaps, struct extent)[TC_ITEM_COUNT(gaps, struct extent) - 1]
                      : NULL;
    if (last && last->offset + last->size == claimed_size && check_descriptor() == 0) {
        TC_STORE(header->file_size, last->offset);
        TC_ADD(header->reuses, 1);
        claimed_size = last->offset;
        gaps.size -= sizeof *last;
        (void)!ftruncate(descriptor, (off_t)claimed_size);
    }
    uint64_t size = claimed_size;
    tc_unlock(&lock);
    return size;
}

/* The header's mapping keeps it, even if the program closes our descriptor. */
static bool take_life_lock(void)
{
    struct flock life = {.l_type = F_RDLCK, .l_start = TC_LIFE_LOCK_OFFSET, .l_len = 1};
    return fcntl(descriptor, F_OFD_SETLK, &life) == 0;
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
        .first_segment = 1,
        .next_segment = 1,
        .keep_ns = tc_settings()->keep_ns,
        .machine = tc_machine_id(),
        .flags = (take_life_lock() ? TC_RECORDING_LOCKED : 0) |
                 (tc_settings()->is_manual ? TC_RECORDING_MANUAL : 0),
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

static int start_file(uint32_t free_size)
{
    claimed_size = TC_RECORDING_PAGE + free_size;
    free_at_start = free_on_disk(descriptor);
    int cause = fstat(descriptor, &identity) == 0 ? write_header(claimed_size) : errno;
    if (cause == 0)
        cause = allocate(descriptor, TC_RECORDING_PAGE, free_size);
    if (cause != 0)
        return cause;
    add_gap((struct extent){TC_RECORDING_PAGE, free_size});
    struct tc_recording_header *mapped =
        mmap(NULL, TC_RECORDING_PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    if (mapped == MAP_FAILED)
        return errno;
    mapped->file_size = claimed_size;
    /* Last, when nothing can fail: a thread that has seen the header relies on its staying. */
    TC_STORE(header, mapped);
    return 0;
}

bool tc_file_create(uint32_t free_size, struct tc_error *error)
{
    int file = tc_output_create(error);
    if (file < 0)
        return false;
    descriptor = move_high(file);
    int cause = start_file(free_size);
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
