#include "preload/stack/forks.h"

#include "preload/recorder/thread.h"

/* The fork may hold what a holder waits for. Naps are counted, as the process may be stopped. */
#define NAP_NS (TC_MILLISECOND / 10)
#define MOST_NAPS 10000

static int holders, forks;

static void before_fork(void)
{
    __atomic_add_fetch(&forks, 1, __ATOMIC_SEQ_CST);
    for (int naps = 0;
         __atomic_load_n(&holders, __ATOMIC_SEQ_CST) > 0 && !tc_in_tracer && naps < MOST_NAPS;
         naps++)
        tc_nap(NAP_NS);
}

static void after_fork(void)
{
    TC_ADD(forks, -1);
}

static void forget_holders(void)
{
    holders = 0;
}

void tc_watch_forks(void)
{
    pthread_atfork(before_fork, after_fork, forget_holders);
}

bool tc_hold_off_forks(void)
{
    __atomic_add_fetch(&holders, 1, __ATOMIC_SEQ_CST);
    if (__atomic_load_n(&forks, __ATOMIC_SEQ_CST) == 0)
        return true;
    tc_allow_forks();
    return false;
}

void tc_allow_forks(void)
{
    TC_ADD(holders, -1);
}
