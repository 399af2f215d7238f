#include "preload/sample/watched.h"

/* Of a thread and the sampler, the last to let go of a place vacates it. */
enum use {
    VACANT = 0,
    BY_THREAD = 1,
    BY_SAMPLER = 2,
    CLAIMED = 4
};

TC_THREAD_LOCAL bool tc_is_watched;

static struct tc_watched watched[TC_MOST_WATCHED];
static int uses[TC_MOST_WATCHED];
static bool has_overflowed;
static pthread_key_t exit_key;
static bool has_exit_key;

static int *take_place(void)
{
    for (size_t place = 0; place < TC_MOST_WATCHED; place++) {
        if (TC_LOAD(uses[place]) == VACANT && TC_COMPARE_AND_SWAP(uses[place], VACANT, CLAIMED)) {
            watched[place] = (struct tc_watched){tc_thread_id(), (uintptr_t)pthread_self(),
                                                 &tc_in_tracer, &tc_this_thread};
            TC_STORE(uses[place], BY_THREAD);
            return &uses[place];
        }
    }
    return NULL;
}

static void leave_place(void *use)
{
    __atomic_and_fetch((int *)use, ~BY_THREAD, __ATOMIC_ACQ_REL);
}

static void create_exit_key(void)
{
    has_exit_key = pthread_key_create(&exit_key, leave_place) == 0;
}

void tc_begin_watching(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int *use = take_place();

    tc_is_watched = use != NULL;
    if (!use && !TC_LOAD(has_overflowed))
        TC_STORE(has_overflowed, true);
    pthread_once(&once, create_exit_key);
    if (use && has_exit_key)
        pthread_setspecific(exit_key, use);
}

bool tc_watched_has_overflowed(void)
{
    return TC_EXCHANGE(has_overflowed, false);
}

static void watch_only_this_thread(void)
{
    for (size_t place = 0; place < TC_MOST_WATCHED; place++)
        uses[place] = VACANT;
    if (has_exit_key)
        pthread_setspecific(exit_key, NULL);
    tc_is_watched = take_place();
}

/* A process that forks before it uses CUDA gives its child a new main thread. */
__attribute__((constructor)) static void watch_main_thread(void)
{
    if (!tc_is_watched)
        tc_is_watched = take_place();
    pthread_atfork(NULL, NULL, watch_only_this_thread);
}

const struct tc_watched *tc_hold_watched(size_t place)
{
    int use = TC_LOAD(uses[place]);
    bool is_held = use == (BY_THREAD | BY_SAMPLER) ||
                   (use == BY_THREAD && TC_COMPARE_AND_SWAP(uses[place], use, use | BY_SAMPLER));

    return is_held ? &watched[place] : NULL;
}

void tc_release_watched(size_t place)
{
    __atomic_and_fetch(&uses[place], ~BY_SAMPLER, __ATOMIC_ACQ_REL);
}
