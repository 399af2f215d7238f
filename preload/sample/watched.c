#include "preload/sample/watched.h"

enum use {
    VACANT,
    CLAIMED,
    FILLED
};

TC_THREAD_LOCAL bool tc_is_watched;

static struct tc_watched watched[TC_MOST_WATCHED];
static int uses[TC_MOST_WATCHED];
static bool has_overflowed;

static bool take_place(void)
{
    for (size_t place = 0; place < TC_MOST_WATCHED; place++) {
        if (TC_LOAD(uses[place]) == VACANT && TC_COMPARE_AND_SWAP(uses[place], VACANT, CLAIMED)) {
            watched[place] = (struct tc_watched){tc_thread_id(), (uintptr_t)pthread_self(),
                                                 &tc_in_tracer, &tc_this_thread};
            TC_STORE(uses[place], FILLED);
            return true;
        }
    }
    return false;
}

void tc_begin_watching(void)
{
    tc_is_watched = true;
    if (!take_place())
        TC_STORE(has_overflowed, true);
}

bool tc_watched_has_overflowed(void)
{
    return TC_LOAD(has_overflowed);
}

static void watch_only_this_thread(void)
{
    for (size_t place = 0; place < TC_MOST_WATCHED; place++)
        uses[place] = VACANT;
    tc_is_watched = take_place();
}

/* A process that forks before it uses CUDA gives its child a new main thread. */
__attribute__((constructor)) static void watch_main_thread(void)
{
    if (!tc_is_watched)
        tc_is_watched = take_place();
    pthread_atfork(NULL, NULL, watch_only_this_thread);
}

const struct tc_watched *tc_watched_at(size_t place)
{
    return TC_LOAD(uses[place]) == FILLED ? &watched[place] : NULL;
}

void tc_stop_watching(size_t place)
{
    TC_STORE(uses[place], VACANT);
}
