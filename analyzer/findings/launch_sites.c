/* Adds up the device's work, and the cost of submitting it, by the line and operator that did. */
#include <string.h>

#include "analyzer/findings/host_findings.h"

struct candidate {
    struct tc_launch_site site;
    uint32_t stack; /* its first */
    uint32_t line;  /* as numbered by line_number() */
};

struct kernel {
    uint32_t site, name;
    int64_t ns;
};

struct line {
    int64_t launches, host_ns;
};

struct tally {
    const struct tc_host_work *work;
    const struct tc_host_time *host;
    struct tc_interner *keys;
    struct tc_map *line_numbers, *kernel_numbers;
    uint32_t *of_stacks; /* by stack plus one, so that none is 0 */
    TC_ARRAY(struct candidate) candidates;
    TC_ARRAY(struct kernel) kernels;
    TC_ARRAY(struct line) lines;
};

/* The code that the user can change, or else the operator. */
static uint32_t line_number(struct tally *tally, uint32_t stack)
{
    const struct tc_frames *frames = tally->host->frames;
    const struct tc_stack_facts *facts = tc_stack_facts(frames, stack);
    uint32_t inner = tc_shown_frame(facts) == TC_NONE ? facts->operation : facts->library;

    if (facts->user != TC_NONE && inner != TC_NONE &&
        frames->of_frames[inner].owner != TC_OWNER_PACKAGE)
        inner = TC_NONE;
    uint32_t number =
        tc_pool_number(tally->work->scratch, tally->line_numbers,
                       tc_pair(tc_line_of(frames, facts->user), tc_line_of(frames, inner)));

    if (number == tally->lines.count)
        TC_APPEND(tally->work->scratch, tally->lines, (struct line){0});
    return number;
}

static void add_candidate(struct tally *tally, uint32_t stack, const char *key,
                          const char *operation, uint32_t library)
{
    const struct tc_host_work *work = tally->work;
    const struct tc_stack_facts *facts = tc_stack_facts(tally->host->frames, stack);
    struct candidate candidate = {{.site = tc_pool_text(work->report->pool, key),
                                   .place = tc_kept_place(work, tc_shown_frame(facts)),
                                   .library = tc_kept_place(work, library),
                                   .operation = operation},
                                  stack,
                                  line_number(tally, stack)};

    TC_APPEND(work->scratch, tally->candidates, candidate);
}

static uint32_t number_candidate(struct tally *tally, uint32_t stack)
{
    const struct tc_trace *trace = tally->host->graph->trace;
    const struct tc_frames *frames = tally->host->frames;
    struct tc_pool *scratch = tally->work->scratch;
    const struct tc_stack_facts *facts = tc_stack_facts(frames, stack);
    bool is_in_package = facts->user != TC_NONE && facts->library != TC_NONE &&
                         frames->of_frames[facts->library].owner == TC_OWNER_PACKAGE;
    uint32_t library = is_in_package ? facts->library : TC_NONE;
    const char *operation = tc_kept_operation(tally->work, stack);
    const char *key =
        tc_pool_format(scratch, "%s|%s|%s", tc_line_key(trace, tc_shown_frame(facts), scratch),
                       tc_line_key(trace, library, scratch), operation ? operation : "");
    uint32_t number = tc_pool_intern(scratch, tally->keys, key, strlen(key));

    if (number == tally->candidates.count)
        add_candidate(tally, stack, key, operation, library);
    return number;
}

static inline struct candidate *candidate_of(struct tally *tally, uint32_t call)
{
    uint32_t stack = tally->host->launch_stacks[call];
    uint32_t *known = &tally->of_stacks[stack + 1];

    if (*known == TC_NONE)
        *known = number_candidate(tally, stack);
    return &tally->candidates.at[*known];
}

static void add_calls(struct tally *tally)
{
    const struct tc_graph *graph = tally->host->graph;

    for (uint32_t node = 1; node < graph->nodes.count; node++) {
        uint32_t call = tc_node_subject(graph, node);

        if (tc_node_kind(graph, node) != TC_NODE_CALL_END ||
            !tc_call_submits(&graph->trace->calls.at[call]) ||
            !tc_owns(graph->prepared, graph->trace->calls.at[call].start_ns))
            continue;
        struct candidate *candidate = candidate_of(tally, call);

        candidate->site.launches++;
        candidate->site.host_ns += tc_own_time(graph, node);
        tally->lines.at[candidate->line].launches++;
    }
}

static void add_kernels(struct tally *tally)
{
    const struct tc_graph *graph = tally->host->graph;
    struct tc_pool *scratch = tally->work->scratch;

    for (uint32_t i = 0; i < graph->trace->ops.count; i++) {
        const struct tc_op *op = &graph->trace->ops.at[i];

        if (graph->prepared->op_calls[i] == TC_NONE || !tc_owns(graph->prepared, op->start_ns))
            continue;
        struct candidate *candidate = candidate_of(tally, graph->prepared->op_calls[i]);
        uint32_t site = (uint32_t)(candidate - tally->candidates.at);
        uint32_t number = tc_pool_number(scratch, tally->kernel_numbers, tc_pair(site, op->name));

        if (number == tally->kernels.count)
            TC_APPEND(scratch, tally->kernels, (struct kernel){site, op->name, 0});
        tally->kernels.at[number].ns += op->end_ns - op->start_ns;
        candidate->site.device_ns += op->end_ns - op->start_ns;
    }
    for (uint32_t i = 1; i < graph->path.count; i++) {
        const struct tc_path_point *point = &graph->path.at[i];

        if (tc_node_kind(graph, point->node) != TC_NODE_OP_END ||
            tc_node_call(graph, point->node) == TC_NONE)
            continue;
        struct tc_launch_site *site = &candidate_of(tally, tc_node_call(graph, point->node))->site;
        site->device_on_path_ns += point->time_ns - point[-1].time_ns;
        site->steps_on_path_ns +=
            tc_in_steady_steps(tally->work->report, point[-1].time_ns, point->time_ns);
    }
}

/* A line's own work between the calls is part of what its launches cost. */
static void add_dispatch(struct tally *tally)
{
    const struct tc_host_time *host = tally->host;
    int64_t *totals = TC_NEW(tally->work->scratch, int64_t, host->doings.count);

    for (uint32_t i = 0; i < host->pieces.count; i++)
        totals[host->pieces.at[i].tag] += tc_own_ns(
            host->graph->prepared, host->pieces.at[i].start_ns, host->pieces.at[i].end_ns);
    for (uint32_t i = 0; i < host->doings.count; i++) {
        const struct tc_doing *doing = &host->doings.at[i];

        if (doing->stack != TC_NONE && tc_activity_may_be_work(doing->activity)) {
            uint32_t line = line_number(tally, doing->stack);

            tally->lines.at[line].host_ns += totals[i];
        }
    }
    for (uint32_t i = 0; i < tally->candidates.count; i++) {
        struct candidate *candidate = &tally->candidates.at[i];
        const struct line *line = &tally->lines.at[candidate->line];

        if (line->launches > 0 && candidate->stack != TC_NONE)
            candidate->site.host_ns +=
                (int64_t)((double)line->host_ns * (double)candidate->site.launches /
                          (double)line->launches);
    }
}

void tc_find_launch_sites(const struct tc_host_work *work, struct tc_tally *measured)
{
    const struct tc_trace *trace = work->host->graph->trace;
    struct tc_pool *scratch = work->scratch;
    struct tally tally = {work,
                          work->host,
                          tc_pool_interner(scratch),
                          tc_pool_map(scratch),
                          tc_pool_map(scratch),
                          .of_stacks = tc_pool_indexes(scratch, trace->stacks.count + 1)};

    TC_RESERVE(scratch, tally.candidates);
    TC_RESERVE(scratch, tally.kernels);
    TC_RESERVE(scratch, tally.lines);
    add_calls(&tally);
    add_kernels(&tally);
    add_dispatch(&tally);
    for (uint32_t i = 0; i < tally.kernels.count; i++) {
        const struct kernel *kernel = &tally.kernels.at[i];

        TC_APPEND(measured->pool, measured->launched,
                  (struct tc_awaited_tally){kernel->site,
                                            {tc_trace_text(trace, kernel->name), kernel->ns}});
    }
    for (uint32_t i = 0; i < tally.candidates.count; i++) {
        struct tc_launch_site *site = &tally.candidates.at[i].site;

        site->stack = tc_kept_stack(work, tally.candidates.at[i].stack, &site->stack_depth);
        TC_APPEND(work->report->pool, work->report->launch_sites, *site);
    }
}
