#include "preload/sample/sampler.h"

#include <linux/futex.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/array.h"
#include "preload/recorder/recorder.h"
#include "preload/sample/descriptors.h"
#include "preload/sample/subject.h"
#include "preload/stack/interpreter.h"
#include "preload/stack/seccomp.h"
#include "preload/system/hash.h"

#define STACK_SIZE (1 << 20)
#define LONGEST_WAIT_NS (TC_SECOND / 2)
/* A round of looks that takes longer than this is followed by a longer pause, in proportion. */
#define USUAL_ROUND_NS 100000
/* Fewer looks than this are not worth a notice. */
#define NOTICEABLE_LOOKS 20

enum state {
    OFF,
    ON,
    ENDING
};

static int state;
static int64_t asked_ns;
static bool has_failed;
static int is_looking, forks;

static struct tc_subject subjects[TC_MOST_WATCHED];
static bool is_open[TC_MOST_WATCHED];

/* ---- A child must not inherit the loader's lock, held by a thread that it lacks ---- */

static void before_fork(void)
{
    __atomic_add_fetch(&forks, 1, __ATOMIC_SEQ_CST);
    if (__atomic_load_n(&is_looking, __ATOMIC_SEQ_CST) && !tc_in_tracer)
        tc_wait_while(&is_looking, true, LONGEST_WAIT_NS);
}

static void after_fork(void)
{
    TC_ADD(forks, -1);
}

static bool begin_looking(void)
{
    __atomic_store_n(&is_looking, true, __ATOMIC_SEQ_CST);
    return __atomic_load_n(&forks, __ATOMIC_SEQ_CST) == 0;
}

/* ---- The thread ---- */

static void look_at_all(struct tc_round *round)
{
    for (size_t place = 0; place < TC_MOST_WATCHED; place++) {
        const struct tc_watched *who = tc_watched_at(place);

        if (!who)
            continue;
        if (!is_open[place])
            tc_subject_open(&subjects[place], who);
        is_open[place] = tc_subject_sample(&subjects[place], round);
        if (!is_open[place]) {
            tc_subject_close(&subjects[place]);
            tc_stop_watching(place);
        }
    }
}

static void explain_limits(const struct tc_round *round)
{
    static bool has_told_of_stacks, has_told_of_causes, has_told_of_tears, has_told_of_threads;

    if (tc_watched_has_overflowed() && !TC_EXCHANGE(has_told_of_threads, true))
        tc_record_notice(
            TC_NOTICE_SAMPLING_LIMITED,
            "Only %d threads are sampled at once, so the host time of some has no source line.",
            TC_MOST_WATCHED);

    /* Where Python mostly gives the lines, the rest is its start, its end and PyTorch's threads. */
    bool lacks_stacks = !tc_interpreter.layout || round->without_stack > round->looks / 2;
    if (lacks_stacks && round->without_stack >= NOTICEABLE_LOOKS &&
        !TC_EXCHANGE(has_told_of_stacks, true))
        tc_record_notice(TC_NOTICE_SAMPLING_LIMITED,
                         "Time spent computing in native code has no source line, unless Python "
                         "called it: perf_event_open failed (%s). Allow it with "
                         "kernel.perf_event_paranoid=2 or less, and in a container with --cap-add "
                         "PERFMON.",
                         strerror(tc_interrupter_fault()));
    if (round->without_cause >= NOTICEABLE_LOOKS && !TC_EXCHANGE(has_told_of_causes, true))
        tc_record_notice(TC_NOTICE_SAMPLING_LIMITED,
                         "Time spent blocked has no cause, and no source line outside Python: this "
                         "system does not let the tracer read /proc/self/task/*/syscall.");
    if (round->torn >= NOTICEABLE_LOOKS && round->torn > round->looks / 50 &&
        !TC_EXCHANGE(has_told_of_tears, true))
        tc_record_notice(TC_NOTICE_SAMPLING_LIMITED,
                         "%llu of the first %llu samples were dropped, because the stack changed "
                         "while it was read.",
                         (unsigned long long)round->torn, (unsigned long long)round->looks);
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
    } schedule = {sizeof schedule, .nice = getpriority(PRIO_PROCESS, 0), .turn_ns = USUAL_ROUND_NS};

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

static void sample(void)
{
    int64_t start_ns;
    int64_t used_ns = tc_read_clock(CLOCK_THREAD_CPUTIME_ID), mean_round_ns = 0;
    struct tc_round round = {.period_ns = asked_ns};

    do {
        start_ns = tc_now();
        if (begin_looking()) {
            look_at_all(&round);
            explain_limits(&round);
        }
        TC_STORE(is_looking, false);
        round.sampler_ns = tc_read_clock(CLOCK_THREAD_CPUTIME_ID) - used_ns;
        used_ns += round.sampler_ns;
        mean_round_ns += (round.sampler_ns - mean_round_ns) / 64;
        round.period_ns =
            TC_MIN(asked_ns * TC_MAX(mean_round_ns, USUAL_ROUND_NS) / USUAL_ROUND_NS, TC_SECOND);
    } while (pause_after(start_ns, round.period_ns));
}

static void give_up(const char *cause)
{
    TC_STORE(has_failed, true);
    tc_record_notice(TC_NOTICE_SAMPLING_LIMITED, "Host time was not sampled: %s.", cause);
}

static void *run(void *unused)
{
    tc_in_tracer = true;
    prctl(PR_SET_NAME, "tracecp-sample");
    tc_separate_descriptors();
    ask_to_wake_on_time();
    if (tc_peek_falls_back_on(tc_open_thread_file(tc_thread_id(), "mem")))
        sample();
    else
        give_up("this system lets the tracer read the program's memory neither with "
                "process_vm_readv nor from /proc");
    for (size_t place = 0; place < TC_MOST_WATCHED; place++)
        if (is_open[place])
            tc_subject_close(&subjects[place]);
    memset(is_open, 0, sizeof is_open);
    TC_STORE(state, OFF);
    return unused;
}

/* It takes the caller's signal mask, which blocks all. */
static void start(void)
{
    static bool has_begun;
    pthread_attr_t attributes;
    pthread_t thread;

    if (TC_LOAD(has_failed))
        return;
    if (!TC_EXCHANGE(has_begun, true))
        pthread_atfork(before_fork, after_fork, NULL);
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    TC_STORE(state, ON);
    if (pthread_create(&thread, &attributes, run, NULL) != 0) {
        give_up("the tracer could not start a thread for it");
        TC_STORE(state, OFF);
    }
    pthread_attr_destroy(&attributes);
}

void tc_sampler_set(uint32_t per_second)
{
    if (per_second && TC_LOAD(state) == OFF) {
        asked_ns = TC_SECOND / per_second;
        start();
    } else if (!per_second && TC_COMPARE_AND_SWAP(state, ON, ENDING)) {
        syscall(SYS_futex, &state, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
        tc_wait_while(&state, ENDING, LONGEST_WAIT_NS);
    }
}
