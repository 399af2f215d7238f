#include "preload/sample/sampler.h"

#include <linux/futex.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

#include "common/array.h"
#include "preload/recorder/file.h"
#include "preload/recorder/recorder.h"
#include "preload/sample/descriptors.h"
#include "preload/sample/limits.h"
#include "preload/stack/forks.h"
#include "preload/stack/seccomp.h"
#include "preload/system/hash.h"
#include "preload/system/settings.h"

#define STACK_SIZE (1 << 20)
#define LONGEST_WAIT_NS (TC_SECOND / 2)
#define TURN_NS 100000
/* The time that must pass for each that the sampler spends on a core. */
#define TIME_PER_COST_IF_CHOSEN 2
#define TIME_PER_COST 80
#define FIRST_COST_NS \
    (100 * TC_MILLISECOND) /* is not held to that, so that a short run is seen well */

enum state {
    OFF,
    ON,
    ENDING
};

static int state;
static int64_t asked_ns;
static const char *failure;

static struct tc_subject subjects[TC_MOST_WATCHED];
static bool is_open[TC_MOST_WATCHED];

static void close_place(size_t place)
{
    if (!is_open[place])
        return;
    tc_subject_close(&subjects[place]);
    tc_release_watched(place);
    is_open[place] = false;
}

static void look_at_all(struct tc_round *round)
{
    for (size_t place = 0; place < TC_MOST_WATCHED; place++) {
        const struct tc_watched *who = tc_hold_watched(place);

        if (who && !is_open[place]) {
            tc_subject_open(&subjects[place], who);
            is_open[place] = true;
        }
        if (who)
            tc_subject_sample(&subjects[place], round);
        else
            close_place(place);
    }
}

/* Looks that wait for the program's timers, or for the end of its turn on a core, are biased. */
static void ask_to_wake_on_time(void)
{
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t turn_ns, deadline_ns, period_ns;
    } schedule = {sizeof schedule, .nice = getpriority(PRIO_PROCESS, 0), .turn_ns = TURN_NS};

    prctl(PR_SET_TIMERSLACK, 1L);
    if (sched_getscheduler(0) == SCHED_OTHER && tc_is_safe_to_call(SYS_sched_setattr))
        syscall(SYS_sched_setattr, 0, &schedule, 0);
}

/* For a random time, so that the looks do not beat with a loop. False once it is time to end. */
static bool pause_after(int64_t start_ns, int64_t period_ns)
{
    uint64_t random = tc_hash_words(0, (uint64_t)start_ns, (uint64_t)tc_now());
    int64_t until_ns = start_ns + period_ns / 2 + (int64_t)(random % (uint64_t)period_ns);

    syscall(SYS_futex, &state, FUTEX_WAIT_BITSET_PRIVATE, ON,
            &(struct timespec){until_ns / TC_SECOND, until_ns % TC_SECOND}, NULL,
            FUTEX_BITSET_MATCH_ANY);
    return TC_LOAD(state) == ON;
}

static int64_t period_after(int64_t mean_round_ns, int64_t used_ns)
{
    bool is_thrifty = !tc_settings()->is_sample_hz_chosen && used_ns > FIRST_COST_NS;
    int64_t least_ns = mean_round_ns * (is_thrifty ? TIME_PER_COST : TIME_PER_COST_IF_CHOSEN);

    return TC_MIN(TC_MAX(asked_ns, least_ns), TC_SECOND);
}

static void sample(void)
{
    int64_t start_ns;
    int64_t used_ns = tc_read_clock(CLOCK_THREAD_CPUTIME_ID), mean_round_ns = 0;
    struct tc_round round = {.period_ns = asked_ns};

    do {
        start_ns = tc_now();
        if (tc_hold_off_forks()) {
            look_at_all(&round);
            tc_explain_sampling_limits(&round, false);
            tc_allow_forks();
        }
        round.sampler_ns = tc_read_clock(CLOCK_THREAD_CPUTIME_ID) - used_ns;
        used_ns += round.sampler_ns;
        mean_round_ns += (round.sampler_ns - mean_round_ns) / 8;
        round.period_ns = period_after(mean_round_ns, used_ns);
    } while (pause_after(start_ns, round.period_ns));
    tc_explain_sampling_limits(&round, true);
}

/* Trying a system call can change what a child would inherit, so no fork may overlap it. */
static void settle_in(void)
{
    while (!tc_hold_off_forks())
        tc_nap(TC_MILLISECOND);
    tc_separate_descriptors();
    ask_to_wake_on_time();
    tc_allow_forks();
}

static void *run(void *unused)
{
    tc_in_tracer = true;
    prctl(PR_SET_NAME, "tracecp-sample");
    settle_in();
    if (tc_has_own_descriptors() && !tc_file_open_for_own_table())
        TC_STORE(failure, "the recording can no longer be opened by its name");
    else if (!tc_peek_falls_back_on(tc_open_thread_file(tc_thread_id(), "mem")))
        TC_STORE(failure, "this system lets the tracer read the program's memory neither with "
                          "process_vm_readv nor from /proc");
    else
        sample();
    for (size_t place = 0; place < TC_MOST_WATCHED; place++)
        close_place(place);
    TC_STORE(state, OFF);
    return unused;
}

/* It takes the caller's signal mask, which blocks all. */
static void start(void)
{
    pthread_attr_t attributes;
    pthread_t thread;

    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    TC_STORE(state, ON);
    if (pthread_create(&thread, &attributes, run, NULL) != 0) {
        TC_STORE(failure, "the tracer could not start a thread for it");
        TC_STORE(state, OFF);
    }
    pthread_attr_destroy(&attributes);
}

/* The sampler's own work would run such a timer down, and its signal cut the program's sleeps
 * short. */
static bool program_times_its_work(void)
{
    static const int timers[] = {ITIMER_PROF, ITIMER_VIRTUAL};
    static bool has_told;
    struct itimerval timer;

    for (size_t i = 0; i < TC_LENGTH(timers); i++) {
        if (syscall(SYS_getitimer, timers[i], &timer) != 0 || !timerisset(&timer.it_value))
            continue;
        if (!TC_EXCHANGE(has_told, true))
            tc_record_notice(TC_NOTICE_SAMPLING_LIMITED,
                             "Host time was not sampled while the program had a timer of its "
                             "processor time (setitimer), as profilers such as gprof do.");
        return true;
    }
    return false;
}

void tc_sampler_set(uint32_t per_second)
{
    static bool has_told_of_failure;
    bool is_off = TC_LOAD(state) == OFF;

    if (TC_LOAD(failure) && !TC_EXCHANGE(has_told_of_failure, true))
        tc_record_notice(TC_NOTICE_SAMPLING_LIMITED, "Host time was not sampled: %s.", failure);
    if (has_told_of_failure || (per_second && program_times_its_work()))
        per_second = 0;
    if (per_second && is_off) {
        asked_ns = TC_SECOND / per_second;
        start();
    } else if (!per_second && TC_COMPARE_AND_SWAP(state, ON, ENDING)) {
        syscall(SYS_futex, &state, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
        tc_wait_while(&state, ENDING, LONGEST_WAIT_NS);
    }
}
