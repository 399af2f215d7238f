/*
 * A process is idle while the device has nothing to do and the thread that will resume is blocked
 * at a line that waits for requests. Such a line listens for connections, or waits in a process
 * that does, or spends most of its time in waits that outlast many steps. Training is never idle.
 * Or the user names the line, and then nothing is guessed.
 */
#include "analyzer/graph/idle.h"

#include "analyzer/location/frames.h"
#include "analyzer/location/named.h"
#include "common/sort.h"

struct line {
    int64_t all_ns, long_ns;
    uint32_t long_count;
    bool listens, sleeps;
};

struct search {
    struct tc_graph *graph;
    struct tc_pool *pool;
    int64_t long_ns;
    const bool *named; /* by stack, or NULL */
    struct tc_map *line_numbers;
    TC_ARRAY(struct line) lines;
    TC_ARRAY(struct tc_stretch) waits; /* tagged with the line */
};

static bool listens(const struct tc_graph *graph, const struct tc_sample *sample)
{
    return tc_activity_is_blocked(sample->activity) &&
           tc_stack_facts(graph->prepared->frames, sample->stack)->signs.listens;
}

static int64_t shortest_long_wait(const struct tc_graph *graph, struct tc_pool *pool)
{
    const int64_t *marks = graph->marks.times.at;
    uint32_t count = graph->marks.times.count;

    if (count <= TC_FEWEST_STEPS)
        return TC_TIME_LIMIT;
    int64_t *lengths = TC_NEW(pool, int64_t, count - 1);
    for (uint32_t i = 1; i < count; i++)
        lengths[i - 1] = marks[i] - marks[i - 1];
    int64_t step = TC_MAX(tc_median(lengths, count - 1), TC_SLOWEST_LAUNCH_NS);
    return TC_MIN(step, TC_TIME_LIMIT / TC_IDLE_STEPS) * TC_IDLE_STEPS;
}

static void add_wait(struct search *search, const struct tc_sample *sample, struct tc_stretch wait)
{
    const struct tc_frames *frames = search->graph->prepared->frames;
    uint32_t frame = tc_shown_frame(tc_stack_facts(frames, sample->stack));

    wait.tag = tc_pool_number(search->pool, search->line_numbers,
                              tc_pair(sample->activity, tc_line_of(frames, frame)));
    if (wait.tag == search->lines.count)
        TC_APPEND(search->pool, search->lines,
                  (struct line){.sleeps = sample->activity == TC_ACTIVITY_SLEEPING});
    search->lines.at[wait.tag].listens |= listens(search->graph, sample);

    if (search->waits.count > 0) {
        struct tc_stretch *last = &search->waits.at[search->waits.count - 1];

        if (last->tag == wait.tag && last->thread == wait.thread && last->end_ns >= wait.start_ns) {
            last->end_ns = wait.end_ns;
            return;
        }
    }
    TC_APPEND(search->pool, search->waits, wait);
}

/* Returns whether `sampled` has any sample in the silence, which ends as `silence.thread` resumes.
 */
static bool add_waits_of(struct search *search, uint32_t sampled, struct tc_stretch silence)
{
    const struct tc_trace *trace = search->graph->trace;
    const struct tc_sample *sample = tc_sample_from(trace, sampled, silence.start_ns);
    struct tc_stretch wait = silence;

    if (!sample || sample->start_ns >= silence.end_ns)
        return false;
    for (bool is_last = false; !is_last; sample++, wait.start_ns = wait.end_ns) {
        is_last = !tc_next_sample(trace, sample) || sample[1].start_ns >= silence.end_ns;
        wait.end_ns =
            is_last ? silence.end_ns : sample->end_ns + (sample[1].start_ns - sample->end_ns) / 2;
        if (search->named ? sample->stack != TC_NONE && search->named[sample->stack]
                          : tc_activity_is_blocked(sample->activity))
            add_wait(search, sample, wait);
    }
    return true;
}

/* The listener speaks for a thread that lives for one request: before it begins, and after it ends.
 */
static void add_silence(struct search *search, int64_t from, int64_t to, uint32_t thread,
                        bool may_be_absent)
{
    struct tc_stretch silence = {from, to, thread, 0};

    if (to - from > TC_SLOWEST_LAUNCH_NS && !add_waits_of(search, thread, silence) &&
        may_be_absent && search->graph->listener != TC_NONE)
        add_waits_of(search, search->graph->listener, silence);
}

static void find_silences(struct search *search)
{
    const struct tc_graph *graph = search->graph;
    const struct tc_trace *trace = graph->trace;
    bool *has_called = TC_NEW(search->pool, bool, trace->threads.count);
    int64_t quiet = 0;
    uint32_t op = 0, last_thread = TC_NONE;

    for (uint32_t i = 0; i < trace->calls.count; i++) {
        const struct tc_call *call = &trace->calls.at[i];

        if (!tc_call_is_in_graph(graph->prepared, i))
            continue;
        for (; op < trace->ops.count && trace->ops.at[op].start_ns < call->start_ns; op++)
            quiet = TC_MAX(quiet, trace->ops.at[op].end_ns);
        add_silence(search, quiet, call->start_ns, call->thread, !has_called[call->thread]);
        has_called[call->thread] = true;
        quiet = TC_MAX(quiet, call->end_ns);
        last_thread = call->thread;
    }
    for (; op < trace->ops.count; op++)
        quiet = TC_MAX(quiet, trace->ops.at[op].end_ns);
    if (last_thread != TC_NONE)
        add_silence(search, quiet, graph->prepared->window_ns, last_thread, true);
}

static bool trains(const struct tc_graph *graph)
{
    for (uint32_t i = 0; i < graph->trace->frames.count; i++)
        if (graph->prepared->frames->of_frames[i].signs.phase >= TC_PHASE_BACKWARD)
            return true;
    return false;
}

/* A program may sleep once for many reasons, but only one with no work sleeps again and again. */
static bool waits_for_requests(const struct search *search, const struct line *line)
{
    if (search->named || line->listens || (search->graph->listener != TC_NONE && !line->sleeps))
        return true;
    return line->long_ns * 2 > line->all_ns && line->long_count > (line->sleeps ? 1U : 0U);
}

void tc_find_idle_time(struct tc_graph *graph, const char *pattern, struct tc_pool *pool)
{
    const struct tc_trace *trace = graph->trace;

    graph->listener = TC_NONE;
    if (trace->samples.count == 0 || (!pattern && trains(graph)))
        return;
    struct tc_pool *scratch = tc_pool_within(pool);
    struct search search = {graph, scratch, shortest_long_wait(graph, scratch),
                            .named = pattern ? tc_stacks_through(trace, pattern, scratch) : NULL,
                            .line_numbers = tc_pool_map(scratch)};

    TC_RESERVE(scratch, search.lines);
    for (uint32_t i = 0; i < trace->samples.count; i++)
        if (listens(graph, &trace->samples.at[i]))
            graph->listener = trace->samples.at[i].thread;
    find_silences(&search);
    for (uint32_t i = 0; i < search.waits.count; i++) {
        const struct tc_stretch *wait = &search.waits.at[i];
        struct line *line = &search.lines.at[wait->tag];
        int64_t length = wait->end_ns - wait->start_ns;

        line->all_ns += length;
        line->long_ns += length > search.long_ns ? length : 0;
        line->long_count += length > search.long_ns;
    }
    for (uint32_t i = 0; i < search.waits.count; i++) {
        struct tc_stretch wait = search.waits.at[i];

        if (waits_for_requests(&search, &search.lines.at[wait.tag]))
            TC_APPEND(
                pool, graph->one_offs.list,
                (struct tc_stretch){wait.start_ns, wait.end_ns, wait.thread, TC_CATEGORY_IDLE});
    }
    tc_pool_release(pool, scratch);
}

int64_t *tc_idle_before_marks(const struct tc_graph *graph, struct tc_pool *pool)
{
    const int64_t *marks = graph->marks.times.at;
    uint32_t count = graph->marks.times.count;
    int64_t *before = TC_NEW(pool, int64_t, count + 1);

    for (uint32_t i = 0; i < graph->one_offs.list.count; i++) {
        const struct tc_stretch *idle = &graph->one_offs.list.at[i];
        uint32_t low = 0;

        for (uint32_t high = idle->tag == TC_CATEGORY_IDLE ? count : 0; low < high;) {
            uint32_t middle = low + (high - low) / 2;

            if (marks[middle] <= idle->start_ns)
                low = middle + 1;
            else
                high = middle;
        }
        if (idle->tag == TC_CATEGORY_IDLE)
            before[low] += tc_own_ns(graph->prepared, idle->start_ns, idle->end_ns);
    }
    for (uint32_t i = 0; i < count; i++)
        before[i + 1] += before[i];
    return before;
}
