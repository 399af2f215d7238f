/* Moves bytes and runs host functions. Kernels compute nothing, so a small move can be made at
 * once. A large one would slow its call, and a host function must wait for its time: those, and
 * whatever comes after them, go to one thread that works in the timeline's order. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "tests/sim/driver/driver.h"

enum {
    SMALL_BYTES = 16384
};

struct effect {
    struct sim_work work;
    struct effect *next;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t added = PTHREAD_COND_INITIALIZER;
static pthread_cond_t finished = PTHREAD_COND_INITIALIZER;
static struct effect *waiting, *running;
static bool have_thread;
/* The start of the earliest effect that is not done yet. */
static _Atomic uint64_t earliest = UINT64_MAX;
static _Thread_local bool on_effects_thread;

static void fill_row(char *row, const struct sim_move *move)
{
    if (move->pattern_size == 1) {
        memset(row, (int)move->pattern, move->width);
        return;
    }
    for (size_t i = 0; i < move->width; i += move->pattern_size)
        memcpy(row + i, &move->pattern, move->pattern_size);
}

static void move_bytes(const struct sim_move *move)
{
    for (size_t z = 0; z < move->depth; z++) {
        for (size_t y = 0; y < move->height; y++) {
            char *row = move->to + z * move->to_slice + y * move->to_pitch;
            if (move->from)
                memmove(row, move->from + z * move->from_slice + y * move->from_pitch, move->width);
            else
                fill_row(row, move);
        }
    }
}

static void note_earliest(void)
{
    uint64_t first = waiting ? waiting->work.operation.start : UINT64_MAX;
    earliest =
        running && running->work.operation.start < first ? running->work.operation.start : first;
}

static struct effect *take_next(void)
{
    for (;;) {
        if (!waiting) {
            pthread_cond_wait(&added, &lock);
        } else if (waiting->work.function && waiting->work.operation.start > sim_now()) {
            uint64_t ahead = sim_read_clock(CLOCK_REALTIME) - sim_now();
            struct timespec due = sim_timespec(waiting->work.operation.start + ahead);
            pthread_cond_timedwait(&added, &lock, &due);
        } else {
            struct effect *next = waiting;
            waiting = next->next;
            return next;
        }
    }
}

static void *apply_effects(SIM_UNUSED void *unused)
{
    on_effects_thread = true;
    pthread_mutex_lock(&lock);
    for (;;) {
        struct effect *effect = running = take_next();
        pthread_mutex_unlock(&lock);
        if (effect->work.function)
            effect->work.function(effect->work.argument);
        else
            move_bytes(&effect->work.move);
        pthread_mutex_lock(&lock);
        running = NULL;
        free(effect->work.staged);
        free(effect);
        note_earliest();
        pthread_cond_broadcast(&finished);
    }
    return NULL;
}

/* The program may reuse pageable memory as soon as the call returns. */
void sim_stage(struct sim_work *work)
{
    struct sim_move *move = &work->move;
    struct sim_move packing = *move;
    work->staged = NULL;
    if (!move->from || work->operation.from != CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE)
        return;
    move->from = packing.to = work->staged = sim_allocate(work->operation.bytes);
    move->from_pitch = packing.to_pitch = move->width;
    move->from_slice = packing.to_slice = move->width * move->height;
    move_bytes(&packing);
}

static void defer(const struct sim_work *work)
{
    struct effect *effect = sim_allocate(sizeof *effect);
    effect->work = *work;
    sim_stage(&effect->work);
    pthread_mutex_lock(&lock);
    if (!have_thread)
        sim_start_thread(apply_effects);
    have_thread = true;
    struct effect **place = &waiting;
    while (*place && (*place)->work.operation.start <= work->operation.start)
        place = &(*place)->next;
    effect->next = *place;
    *place = effect;
    note_earliest();
    pthread_cond_signal(&added);
    pthread_mutex_unlock(&lock);
}

void sim_apply_effect(const struct sim_work *work)
{
    bool affordable = work->host_waits || work->operation.bytes <= SMALL_BYTES ||
                      work->operation.from == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE;
    if (!work->function && affordable && sim_effects_done(work->operation.start))
        move_bytes(&work->move);
    else
        defer(work);
}

bool sim_effects_done(uint64_t time)
{
    return earliest > time;
}

void sim_finish_effects(uint64_t time)
{
    if (sim_effects_done(time))
        return;
    pthread_mutex_lock(&lock);
    while (!sim_effects_done(time))
        pthread_cond_wait(&finished, &lock);
    pthread_mutex_unlock(&lock);
}

bool sim_in_host_function(void)
{
    return on_effects_thread;
}
