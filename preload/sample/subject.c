#include "preload/sample/subject.h"

#include "common/array.h"

/* A look that comes this many periods after the last cannot stand for all the time between. */
#define LATE 8
#define STILL_THERE_NS (TC_MILLISECOND / 4) /* on a core: an interruption comes within this */
#define LONG_RUN_NS (2 * TC_MILLISECOND)
#define LONGEST_HELD_NS (TC_SECOND / 2)

static struct tc_raw_stack stack;

void tc_subject_open(struct tc_subject *subject, const struct tc_watched *who)
{
    *subject = (struct tc_subject){.target = {.who = *who, .task = tc_task_open(who->thread)}};
}

static struct tc_sample_record sample_of(const struct tc_subject *subject,
                                         const struct tc_round *round, enum tc_activity activity,
                                         int64_t start_ns, int64_t end_ns)
{
    return (struct tc_sample_record){
        .type = TC_RECORD_SAMPLE,
        .activity = (uint8_t)activity,
        .count = (uint16_t)TC_MIN(1 + (end_ns - start_ns) / round->period_ns, UINT16_MAX),
        .thread = subject->target.who.thread,
        .start_ns = start_ns,
        .end_ns = end_ns,
        .period_ns = (uint32_t)round->period_ns,
    };
}

/* ---- Looks that are held ---- */

static struct tc_evidence evidence_since_held(const struct tc_subject *subject,
                                              const struct tc_look *look,
                                              const struct tc_interruption *interruption)
{
    struct tc_task_work work = tc_task_work(&subject->target.task), before = subject->held.work;

    struct tc_evidence evidence = {.run_ns = look->run_ns - subject->held.first.run_ns,
                                   .bytes = work.bytes - before.bytes,
                                   .calls = work.calls - before.calls};

    /*
     * An interruption speaks for its own stack. A Python line is better told by all of its time,
     * and so is a long run: that kept the sampler waiting, perhaps for just as long as a system
     * call.
     */
    if (interruption && !subject->held.first.python.hash && evidence.run_ns < LONG_RUN_NS) {
        *(interruption->was_in_kernel ? &evidence.kernel_ns : &evidence.program_ns) =
            evidence.run_ns;
    } else {
        evidence.kernel_ns = work.system_ns - before.system_ns;
        evidence.program_ns = work.user_ns - before.user_ns;
    }
    return evidence;
}

/* With a stack of 0, each keeps its own. */
static void release(struct tc_subject *subject, uint32_t whole_stack)
{
    struct tc_episode *held = &subject->held.looks;
    uint64_t line = subject->held.first.python.hash;
    uint64_t place = line ? line + subject->held.is_native : whole_stack;

    for (size_t i = 0; i < held->count; i++) {
        if (whole_stack)
            held->samples[i].stack = whole_stack;
        tc_episode_add(&subject->episode, place, &held->samples[i]);
    }
    held->count = 0;
}

static void drop_held(struct tc_subject *subject)
{
    subject->held.looks.count = 0;
    tc_episode_end(&subject->episode);
}

/* The interruption is a little later than the look, and it is the one that counts. */
static void move_to(struct tc_sample_record *sample, int64_t time_ns, const struct tc_look *next)
{
    if (sample->count == 1 && time_ns > sample->end_ns && time_ns < next->time_ns - 1)
        sample->start_ns = sample->end_ns = time_ns;
}

static void settle_held(struct tc_subject *subject, const struct tc_look *look,
                        const struct tc_interruption *interruption)
{
    struct tc_episode *held = &subject->held.looks;
    const struct tc_look *first = &subject->held.first;
    /* Python frames are read at the looks, so they must be the same at both. */
    bool has_stack =
        interruption && interruption->has_stack &&
        (!first->python.hash || (look->python.hash == first->python.hash && !look->is_torn));
    uint32_t whole_stack = 0;

    if (interruption && tc_stack_is_in_tracer(&stack)) {
        drop_held(subject);
        return;
    }
    if (has_stack) {
        size_t python_count = stack.python.count;

        stack.python.count = first->python.hash ? python_count : 0;
        whole_stack = tc_stack_intern(&stack, first->python.hash);
        stack.python.count = python_count;
        if (!first->python.hash && held->count == 1 &&
            interruption->time_ns - first->time_ns < held->samples[0].period_ns / 4)
            move_to(&held->samples[0], interruption->time_ns, look);
    }
    release(subject, whole_stack);
    if (subject->held.is_native) {
        struct tc_evidence evidence = evidence_since_held(subject, look, interruption);

        tc_episode_add_evidence(&subject->episode, &evidence);
    }
}

/* A thread that has no core yet is still where it was, and its interruption is still to come. */
static void follow_up(struct tc_subject *subject, const struct tc_look *look,
                      struct tc_round *round)
{
    struct tc_interruption interruption;
    bool has_come = tc_take_interruption(&subject->interrupter, &interruption, &stack);
    bool is_stuck = look->mode == TC_TASK_RUNNABLE && !look->call &&
                    look->run_ns - subject->held.first.run_ns < STILL_THERE_NS &&
                    look->time_ns - subject->held.first.time_ns < LONGEST_HELD_NS &&
                    look->python.hash == subject->held.first.python.hash;
    bool is_wanted = subject->held.wants_interruption;

    if (subject->held.looks.count == 0 || (is_wanted && !has_come && is_stuck))
        return;
    if (is_wanted && !subject->held.first.python.hash && tc_interrupter_lacks_privilege())
        round->hidden_in_kernel +=
            has_come ? !interruption.has_stack : look->mode == TC_TASK_RUNNABLE;
    settle_held(subject, look, has_come && is_wanted ? &interruption : NULL);
}

static void hold(struct tc_subject *subject, const struct tc_look *look,
                 struct tc_sample_record sample, struct tc_round *round)
{
    sample.stack = look->stack;
    if (subject->held.looks.count > 0 && tc_episode_merge(&subject->held.looks, &sample))
        return;
    release(subject, 0);
    tc_episode_merge(&subject->held.looks, &sample);
    subject->held.first = *look;
    subject->held.is_native = !look->python.hash || !look->python.is_interpreting;
    if (subject->held.is_native)
        subject->held.work = tc_task_work(&subject->target.task);

    /* Under a Python line it is worth an interruption only if the thread stays there. */
    bool is_wanted = !look->python.hash || look->python.hash == subject->latest.python.hash;
    subject->held.wants_interruption =
        is_wanted && tc_interrupt(&subject->interrupter, subject->target.who.thread);
    round->without_stack +=
        is_wanted && !subject->held.wants_interruption && tc_interrupter_fault();
}

/* ---- Each look ---- */

static void add(struct tc_subject *subject, const struct tc_look *look,
                struct tc_sample_record sample, struct tc_round *round)
{
    if (look->mode == TC_TASK_RUNNABLE) {
        hold(subject, look, sample, round);
        return;
    }
    sample.stack = look->stack;
    sample.holder_stack = look->holder_stack;
    tc_episode_add(&subject->episode, look->python.hash ? look->python.hash + 1 : look->stack,
                   &sample);
    round->without_cause += subject->target.task.syscall_file < 0;
}

/* The sampler was kept from its core. Gives how much of that time the thread was too. */
static int64_t add_missed_time(struct tc_subject *subject, const struct tc_look *look,
                               const struct tc_interval *interval, int64_t waited_ns,
                               struct tc_round *round)
{
    int64_t margin_ns = round->period_ns,
            start_ns = look->time_ns - interval->length_ns + margin_ns;
    waited_ns = TC_MIN(waited_ns, interval->length_ns - interval->run_ns);
    int64_t stopped_ns =
        look->mode == TC_TASK_RUNNABLE && waited_ns > 2 * margin_ns ? waited_ns - margin_ns : 0;
    int64_t end_ns = look->time_ns - stopped_ns - margin_ns;

    bool has_stayed = interval->run_ns == 0 ||
                      (look->python.hash && look->python.hash == subject->latest.python.hash &&
                       look->mode == subject->latest.mode);

    if (!has_stayed && end_ns - start_ns > LATE * round->period_ns) {
        struct tc_sample_record hole =
            sample_of(subject, round, TC_ACTIVITY_UNKNOWN, start_ns, end_ns);

        release(subject, 0);
        tc_episode_add(&subject->episode, subject->episode.place, &hole);
    }
    if (stopped_ns)
        hold(subject, look,
             sample_of(subject, round, TC_ACTIVITY_PREEMPTED, look->time_ns - stopped_ns,
                       look->time_ns - 1),
             round);
    return stopped_ns;
}

static void add_look(struct tc_subject *subject, const struct tc_look *look, struct tc_round *round)
{
    const struct tc_look *latest = subject->latest.time_ns ? &subject->latest : look;
    struct tc_interval interval = {
        .length_ns = look->time_ns - latest->time_ns,
        .period_ns = round->period_ns,
        .run_ns = latest == look ? 1 : look->run_ns - latest->run_ns,
        .sampler_ns = round->sampler_ns,
        .began_runnable = latest->mode == TC_TASK_RUNNABLE,
        .ended_runnable = look->mode == TC_TASK_RUNNABLE,
    };
    int64_t waited_ns = tc_queueing_update(&subject->queueing, &subject->target.task, &interval);

    if (look->call || look->is_torn) {
        tc_episode_end(&subject->episode);
        return;
    }
    if (interval.length_ns > 2 * round->period_ns) {
        int64_t stopped_ns = add_missed_time(subject, look, &interval, waited_ns, round);

        interval.length_ns -= stopped_ns;
        waited_ns -= stopped_ns;
    }
    enum tc_activity activity = tc_queueing_marks(&subject->queueing, &interval, waited_ns)
                                    ? TC_ACTIVITY_PREEMPTED
                                : look->mode != TC_TASK_RUNNABLE ? look->activity
                                : look->python.is_collecting     ? TC_ACTIVITY_GC
                                                                 : TC_ACTIVITY_COMPUTING;
    add(subject, look, sample_of(subject, round, activity, look->time_ns, look->time_ns), round);
}

void tc_subject_sample(struct tc_subject *subject, struct tc_round *round)
{
    struct tc_look look = tc_look_at(&subject->target, &subject->latest, &stack);

    if (look.mode == TC_TASK_ENDED) { /* the main thread, which keeps its place */
        release(subject, 0);
        tc_episode_end(&subject->episode);
        return;
    }
    follow_up(subject, &look, round);
    bool has_called = look.next_record != subject->latest.next_record;
    if (look.is_torn || has_called)
        release(subject, 0);
    /* One sample for both looks would claim all the gaps between those calls too. */
    subject->episode.has_left |= has_called;
    add_look(subject, &look, round);
    tc_episode_write_if_old(&subject->episode, look.time_ns);
    subject->latest = look;
    round->looks++;
    round->torn += look.is_torn;
}

void tc_subject_close(struct tc_subject *subject)
{
    release(subject, 0);
    tc_episode_end(&subject->episode);
    tc_close_interrupter(&subject->interrupter);
    tc_close_holder(&subject->target.holder);
    tc_task_close(&subject->target.task);
}
