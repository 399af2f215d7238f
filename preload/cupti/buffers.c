#include "preload/cupti/buffers.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "preload/cupti/activity.h"
#include "preload/recorder/file.h"
#include "preload/recorder/recorder.h"
#include "preload/recorder/thread.h"

enum {
    BUFFER_SIZE = 1 << 20,
    MOST_LENT = 1 << 14,
    MOST_SPARE = 4,
    MOST_HELD = 4
};

static const struct tc_cupti_functions *cupti;
static int lent;

/* Only its address tells our buffer from one that a client that we do not know of has lent. */
static uint8_t *on_loan[MOST_LENT];

/* Already zeroed and paged in, so that a request does not hold up the program's thread. */
static uint8_t *spare[MOST_SPARE];

/* The first buffers describe the devices, and may come back before CUDA has done any work. */
static struct held_buffer {
    uint8_t *buffer;
    size_t valid_size;
} held[MOST_HELD];
static uint64_t held_count;

void tc_buffers_start(const struct tc_cupti_functions *functions)
{
    cupti = functions;
}

static uint8_t *new_buffer(void)
{
    int saved_errno = errno;
    int64_t start_ns = tc_now();
    uint8_t *buffer = tc_map_zeroed(BUFFER_SIZE);
    if (buffer)
        memset(buffer, 0, BUFFER_SIZE);
    if (!tc_busy && tc_this_thread && tc_this_thread->depth > 0)
        tc_record_overhead("tracecp: a new buffer for CUPTI", start_ns);
    errno = saved_errno;
    return buffer;
}

static bool replace_loan(uint8_t *before, uint8_t *after)
{
    for (size_t i = 0; i < MOST_LENT; i++) {
        if (TC_LOAD(on_loan[i]) == before && TC_SWITCH(on_loan[i], before, after))
            return true;
    }
    return false;
}

void tc_buffer_requested(uint8_t **buffer, size_t *size, size_t *most_records)
{
    *buffer = NULL;
    for (size_t i = 0; i < MOST_SPARE && !*buffer; i++)
        *buffer = TC_EXCHANGE(spare[i], NULL);
    if (!*buffer)
        *buffer = new_buffer();
    *size = *buffer ? BUFFER_SIZE : 0;
    *most_records = 0;
    if (*buffer && replace_loan(NULL, *buffer))
        TC_ADD(lent, 1);
}

static void read_and_recycle(uint8_t *buffer, size_t valid_size)
{
    if (tc_file_header())
        tc_activity_read(cupti, buffer, valid_size);
    memset(buffer, 0, BUFFER_SIZE);
    for (size_t i = 0; i < MOST_SPARE; i++) {
        if (TC_SWITCH(spare[i], NULL, buffer))
            return;
    }
    munmap(buffer, BUFFER_SIZE);
}

static bool hold(uint8_t *buffer, size_t valid_size)
{
    uint64_t index = TC_ADD(held_count, 1) - 1;
    if (index >= MOST_HELD)
        return false;
    held[index].valid_size = valid_size;
    TC_STORE(held[index].buffer, buffer);
    return true;
}

void tc_buffer_returned(void *context, uint32_t stream, uint8_t *buffer, size_t size,
                        size_t valid_size)
{
    (void)context, (void)stream, (void)size;
    if (!buffer || !replace_loan(buffer, NULL))
        return;
    int saved_errno = errno;
    if (tc_file_header() || !hold(buffer, valid_size))
        read_and_recycle(buffer, valid_size);
    TC_ADD(lent, -1);
    errno = saved_errno;
}

bool tc_buffers_are_lent(void)
{
    return TC_LOAD(lent) > 0;
}

void tc_buffers_read_held(void)
{
    for (size_t i = 0; i < MOST_HELD && tc_file_header(); i++) {
        uint8_t *buffer = TC_EXCHANGE(held[i].buffer, NULL);
        if (buffer)
            read_and_recycle(buffer, held[i].valid_size);
    }
}
