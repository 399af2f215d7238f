#include "preload/recorder/chunks.h"

#include <errno.h>

#include "common/array.h"
#include "preload/system/system.h"

enum {
    LARGEST_CHUNK = 256 << 10,
    FEWEST_CHUNKS_IN_FILE = 64,
    /* In the backlog, a small chunk counts as more than it is, since it takes a mapping too. */
    SMALLEST_SHARE = 8
};

static struct tc_lock lock = TC_LOCK_INITIALIZER;
static struct tc_bytes live; /* tc_live_chunk, by sequence */
/* tc_space: large ones that stay mapped, and so cost no system call */
static struct tc_bytes spares;

static uint64_t backlog, backlog_to_pack = UINT64_MAX;
static bool lacks_room;
static void (*wake_packer)(void);

uint32_t tc_largest_chunk(void)
{
    static uint32_t largest;
    uint32_t size = TC_LOAD(largest);
    if (size == 0) {
        for (size = LARGEST_CHUNK;
             size > TC_RECORDING_PAGE && size > tc_file_limit() / FEWEST_CHUNKS_IN_FILE;)
            size /= 2;
        TC_STORE(largest, size);
    }
    return size;
}

static void wake(void)
{
    void (*call)(void) = TC_LOAD(wake_packer);
    if (call)
        call();
}

static struct tc_space take_spare(void)
{
    struct tc_space space = {0};
    tc_lock(&lock);
    if (spares.size > 0) {
        spares.size -= sizeof space;
        space = TC_ITEMS(spares, struct tc_space)[TC_ITEM_COUNT(spares, struct tc_space)];
    }
    tc_unlock(&lock);
    return space;
}

static bool begin_chunk(struct tc_space space, enum tc_chunk_type type, uint32_t thread)
{
    struct tc_recording_header *header = tc_file_header();
    tc_lock(&lock);
    bool is_listed =
        tc_bytes_append(&live, &(struct tc_live_chunk){space, false}, sizeof(struct tc_live_chunk));
    if (is_listed) {
        space.chunk->record_size = type == TC_CHUNK_RECORDS ? sizeof(union tc_record) : 0;
        space.chunk->thread = thread;
        space.chunk->sequence = header->chunk_count + 1;
        TC_STORE(space.chunk->type, (uint16_t)type);
        TC_STORE(header->chunk_count, space.chunk->sequence);
    }
    tc_unlock(&lock);
    if (!is_listed)
        tc_file_give_back(space);
    return is_listed;
}

static struct tc_chunk *add_chunk(enum tc_chunk_type type, uint32_t size, uint32_t thread)
{
    struct tc_space space = size == tc_largest_chunk() ? take_spare() : (struct tc_space){0};
    if (!space.chunk)
        space = tc_file_take(size, thread != 0 ? TC_FOR_CALLS : TC_FOR_DEVICE);
    if (!space.chunk && !TC_EXCHANGE(lacks_room, true))
        wake();
    return space.chunk && begin_chunk(space, type, thread) ? space.chunk : NULL;
}

struct tc_chunk *tc_add_chunk(enum tc_chunk_type type, uint32_t size, uint32_t thread)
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

/* Called with the lock held. */
static struct tc_live_chunk *find(const struct tc_chunk *chunk)
{
    struct tc_live_chunk *found = TC_ITEMS(live, struct tc_live_chunk);
    for (size_t count = TC_ITEM_COUNT(live, struct tc_live_chunk); count > 1; count -= count / 2)
        found += found[count / 2].space.chunk->sequence <= chunk->sequence ? count / 2 : 0;
    return found;
}

void tc_release_chunk(const struct tc_chunk *chunk)
{
    /* In a forked child the lock may be held for good. */
    if (!chunk || !tc_file_header())
        return;
    int saved_errno = errno;
    uint32_t size = TC_MAX(chunk->size, tc_largest_chunk() / SMALLEST_SHARE);
    tc_lock(&lock);
    find(chunk)->is_released = true;
    tc_unlock(&lock);
    if (TC_ADD(backlog, size) >= TC_LOAD(backlog_to_pack))
        wake();
    errno = saved_errno;
}

void tc_watch_backlog(uint64_t size, void (*call)(void))
{
    TC_STORE(backlog_to_pack, size);
    TC_STORE(wake_packer, call);
}

bool tc_has_backlog(uint32_t times)
{
    return TC_LOAD(backlog) / times >= TC_LOAD(backlog_to_pack);
}

uint64_t tc_backlog(void)
{
    return TC_LOAD(backlog);
}

void tc_forget_backlog(void)
{
    TC_STORE(backlog, 0);
}

bool tc_chunks_lack_room(void)
{
    return TC_EXCHANGE(lacks_room, false);
}

bool tc_list_chunks(struct tc_bytes *list)
{
    list->size = 0;
    tc_lock(&lock);
    bool is_whole = tc_bytes_append(list, live.at, live.size);
    tc_unlock(&lock);
    return is_whole;
}

void tc_recycle_chunk(struct tc_space space)
{
    tc_file_empty(space.chunk);
    tc_lock(&lock);
    tc_bytes_remove(&live, find(space.chunk), sizeof(struct tc_live_chunk));
    bool is_spare =
        space.chunk->size == tc_largest_chunk() &&
        TC_ITEM_COUNT(spares, struct tc_space) * space.chunk->size / 2 < backlog_to_pack &&
        tc_bytes_append(&spares, &space, sizeof space);
    tc_unlock(&lock);
    if (!is_spare)
        tc_file_give_back(space);
}

void tc_give_back_spares(void)
{
    for (struct tc_space space; (space = take_spare()).chunk;)
        tc_file_give_back(space);
}
