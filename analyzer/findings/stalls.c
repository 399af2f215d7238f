/* Calls that do start-up's kind of work in the steady steps, or that drain the device to do it. */
#include <inttypes.h>
#include <string.h>

#include "analyzer/findings/findings.h"
#include "analyzer/findings/stopwatch.h"
#include "analyzer/host/host.h"
#include "analyzer/location/text.h"
#include "common/sort.h"
#include "tracecp/location.h"

#define MOST_STALLS 6
#define MOST_STALLS_COUNTED 64 /* in one part of a run */

struct candidate {
    uint32_t number, first_call;
    int64_t count, blocked_ns;
};

struct removal {
    struct tc_stopwatch watch;
    const uint32_t *numbers; /* by call */
    uint32_t number;
};

/* Compiling shows as the host's time before such a call. Lazy loading uses others. */
static bool ends_compiling(const struct tc_graph *graph, const struct tc_call *call)
{
    const char *name = call->role == TC_ROLE_SETUP ? tc_trace_text(graph->trace, call->name) : NULL;

    return name && (tc_starts_with(name, "cuModuleLoad") || tc_starts_with(name, "cuLink")) &&
           tc_is_settled(graph, call->start_ns);
}

static int64_t delay_without_stall(uint32_t node, const struct tc_edge *edge, void *context)
{
    const struct removal *removal = context;
    const struct tc_graph *graph = removal->watch.graph;
    enum tc_edge_kind kind = tc_edge_kind(edge);
    int64_t delay = tc_edge_delay(edge);
    uint32_t call = tc_node_call(graph, node);

    if (call == TC_NONE || removal->numbers[call] != removal->number)
        return delay;
    if (kind == TC_EDGE_SYNC)
        return TC_UNKNOWN;
    const struct tc_call *stall = &graph->trace->calls.at[call];
    if (kind == TC_EDGE_CALL || kind == TC_EDGE_LAUNCH ||
        (kind == TC_EDGE_THREAD && ends_compiling(graph, stall))) {
        int64_t end = tc_node_time(graph, node);
        return TC_MIN(delay, TC_CLOCK_SLACK_NS + tc_stretches_cover(&graph->one_offs, stall->thread,
                                                                    end - delay, end));
    }
    return delay;
}

static const char *remedy_for(const struct tc_call *call, const char *name, bool in_python)
{
    if (call->role == TC_ROLE_LAUNCH)
        return "A kernel's first launch loads it, and that waits for the whole GPU. Set "
               "CUDA_MODULE_LOADING=EAGER, or launch it once during set-up.";
    if (strstr(name, "Graph") || call->role == TC_ROLE_CAPTURE_END ||
        call->role == TC_ROLE_CAPTURE_BEGIN)
        return "A graph is built again and again. Build it once for each shape, and update its "
               "inputs in place.";
    if (call->role == TC_ROLE_SETUP)
        return in_python
                   ? "Code is compiled or loaded inside the loop. Warm up with every shape first, "
                     "or pad to fewer shapes; for torch.compile, TORCH_LOGS=recompiles says why."
                   : "Code is compiled or loaded inside the loop. Load each module once, during "
                     "set-up.";
    if (!tc_role_has(call->role, TC_SIZED))
        return "Create it once, outside the loop, and reuse it.";
    if (strstr(name, "Host"))
        return in_python ? "Pinning new host memory is slow. Reuse pinned buffers, or pad batches "
                           "to a few sizes so that the cached ones fit."
                         : "Pinning new host memory is slow. Allocate the largest buffer once, and "
                           "reuse it.";
    return in_python ? "The memory pool grows or starts over inside the loop. Run the largest "
                       "batch first, and do not empty the cache; in PyTorch, set "
                       "PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True."
                     : "Allocate once and reuse the buffer, or use cudaMallocAsync.";
}

static bool runs_python(const struct tc_trace *trace)
{
    for (uint32_t i = 0; i < trace->frames.count; i++)
        if (trace->frames.at[i].flags & TC_FRAME_PYTHON)
            return true;
    return trace->source == TC_SOURCE_KINETO;
}

/* One line of the user's may reach the call through each layer of a model, and is one stall. */
static const char *key_of(const struct tc_trace *trace, const struct tc_call *call,
                          struct tc_pool *pool)
{
    const char *api = tc_trace_text(trace, call->name);
    uint32_t frame = tc_locate(trace, call->stack).user_frame;

    if (frame != TC_NONE && trace->frames.at[frame].line)
        return tc_pool_format(pool, "%s %s", api, tc_line_key(trace, frame, pool));
    return tc_pool_format(pool, "%s %" PRIx64, api, tc_stack_digest(trace, call->stack));
}

static void add_stall(const struct tc_graph *graph, const struct candidate *candidate,
                      struct tc_saving saving, struct tc_tally *tally)
{
    const struct tc_trace *trace = graph->trace;
    const struct tc_report *report = tally->report;
    const struct tc_call *call = &trace->calls.at[candidate->first_call];
    uint32_t op = graph->prepared->links[candidate->first_call].op;
    struct tc_stall stall = {
        .api = tc_keep_text(report, trace, call->name),
        .remedy = remedy_for(call, tc_trace_text(trace, call->name), runs_python(trace)),
        .kernel = op == TC_NONE ? NULL : tc_keep_text(report, trace, trace->ops.at[op].name),
        .place = tc_place_of(graph, report, tc_locate(trace, call->stack).user_frame),
        .count = candidate->count,
        .blocked_ns = candidate->blocked_ns,
        .gain_ns = saving.run_ns,
        .steps_gain_ns = saving.steps_ns,
    };

    TC_APPEND(tally->pool, tally->stalls,
              (struct tc_stall_tally){key_of(trace, call, tally->pool), stall});
}

static int most_blocked_first(const void *left, const void *right, void *context)
{
    const struct candidate *a = left, *b = right;

    (void)context;
    return a->blocked_ns != b->blocked_ns ? TC_ORDER(b->blocked_ns, a->blocked_ns)
                                          : TC_ORDER(a->number, b->number);
}

static int most_gain_first(const void *left, const void *right, void *context)
{
    const struct tc_stall *a = left, *b = right;

    (void)context;
    return a->worth_fixing != b->worth_fixing ? b->worth_fixing - a->worth_fixing
                                              : TC_ORDER(b->gain_ns, a->gain_ns);
}

void tc_measure_stalls(const struct tc_graph *graph, struct tc_tally *tally)
{
    struct tc_pool *scratch = tally->pool;
    const struct tc_trace *trace = graph->trace;
    uint32_t *numbers = NULL;
    int64_t *returns = TC_NEW(scratch, int64_t, trace->threads.count);
    struct tc_map *known = tc_pool_map(scratch);
    struct tc_interner *keys = tc_pool_interner(scratch);
    TC_ARRAY(struct candidate) candidates = {0};

    TC_RESERVE(scratch, candidates);
    for (uint32_t i = 0; i < trace->calls.count; i++) {
        const struct tc_call *call = &trace->calls.at[i];
        int64_t from = returns[call->thread] && ends_compiling(graph, call) ? returns[call->thread]
                                                                            : call->start_ns;

        returns[call->thread] = call->end_ns;
        if (!(graph->facts[i] & TC_FACT_STALLS) || call->end_ns - from < TC_SLOW_CALL_NS)
            continue;
        numbers = numbers ? numbers : tc_pool_indexes(scratch, trace->calls.count);
        numbers[i] = tc_map_get(known, tc_pair(call->name, call->stack));
        if (numbers[i] == TC_NONE) {
            numbers[i] = tc_number_text(scratch, keys, key_of(trace, call, scratch));
            tc_pool_put(scratch, known, tc_pair(call->name, call->stack), numbers[i]);
        }
        if (numbers[i] == candidates.count)
            TC_APPEND(scratch, candidates, (struct candidate){numbers[i], i, 0, 0});
        if (tc_owns(graph->prepared, call->start_ns)) {
            candidates.at[numbers[i]].count++;
            candidates.at[numbers[i]].blocked_ns += call->end_ns - from;
        }
    }
    tc_sort(candidates.at, candidates.count, sizeof *candidates.at, most_blocked_first, NULL);
    for (uint32_t i = 0; i < TC_MIN(candidates.count, MOST_STALLS_COUNTED); i++) {
        struct removal removal = {.numbers = numbers, candidates.at[i].number};
        struct tc_saving saving = {0};

        if (i < MOST_STALLS)
            saving = tc_time_replay(&removal.watch, graph, tally->report, delay_without_stall);
        add_stall(graph, &candidates.at[i], saving, tally);
    }
}

void tc_add_stalls(struct tc_tally *sum, const struct tc_tally *part)
{
    struct tc_pool *pool = sum->report->pool;

    for (uint32_t i = 0; i < part->stalls.count; i++) {
        const struct tc_stall *from = &part->stalls.at[i].stall;
        uint32_t number = tc_number_text(sum->pool, sum->keys.stalls, part->stalls.at[i].key);

        if (number == sum->stalls.count)
            TC_APPEND(
                sum->pool, sum->stalls,
                (struct tc_stall_tally){.stall = {tc_pool_text(pool, from->api), from->remedy,
                                                  tc_pool_text(pool, from->kernel),
                                                  .place = tc_copy_place(pool, from->place)}});
        struct tc_stall *to = &sum->stalls.at[number].stall;
        to->count += from->count;
        to->blocked_ns += from->blocked_ns;
        to->gain_ns += from->gain_ns;
        to->steps_gain_ns += from->steps_gain_ns;
    }
}

void tc_judge_stalls(struct tc_tally *tally)
{
    struct tc_report *report = tally->report;

    while (report->stalls.count < MOST_STALLS) {
        struct tc_stall *most = NULL;

        for (uint32_t i = 0; i < tally->stalls.count; i++) {
            struct tc_stall *stall = &tally->stalls.at[i].stall;
            if (stall->count > 0 && (!most || stall->blocked_ns > most->blocked_ns))
                most = stall;
        }
        if (!most)
            break;
        most->gain_ns = TC_MAX(most->gain_ns, 0);
        most->steps_gain_ns = tc_steps_saving(report, most->steps_gain_ns);
        most->worth_fixing = report->steps.have_own_verdict
                                 ? most->steps_gain_ns > report->steps.net_ns / TC_WORTHWHILE_PART
                                 : most->gain_ns >= tc_worthwhile_ns(report);
        TC_APPEND(report->pool, report->stalls, *most);
        most->count = 0;
    }
    tc_sort(report->stalls.at, report->stalls.count, sizeof *report->stalls.at, most_gain_first,
            NULL);
}
