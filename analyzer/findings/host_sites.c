/* Adds up the host's time by site, and replays the run without each. */
#include "analyzer/findings/host_findings.h"
#include "analyzer/graph/lanes.h"
#include "common/sort.h"

#define LANES (2 * TC_MOST_PAIRS)
#define FEWEST_REPLAYS LANES
#define CHEAP_WORK 4000000 /* edges times replays: a few hundredths of a second */

struct tally {
    int64_t total_ns, on_path_ns, steps_ns;
    int64_t long_ns;   /* in pieces that no launch would take */
    int64_t unseen_ns; /* in the steps, less what a replay takes to be: it sees only calls */
    uint32_t piece;    /* its longest */
    uint32_t long_gaps, last_long_gap; /* in the steps; and that one's point on the path */
};

struct candidate {
    struct tally tally;
    int64_t samples;
    uint32_t site, doing; /* the doing that stands for it */
};

/* Sites that are replayed side by side. */
struct removals {
    uint32_t count;
    const struct candidate *candidates[LANES];
    uint32_t places[LANES]; /* in the report */
};

struct shortening {
    const uint32_t *first_piece;
    const struct tc_stretch *pieces;
    const tc_two *goes; /* by doing and lane: 1 or 0 */
    const struct tc_graph *graph;
};

static int64_t length_of(const struct tc_stretch *piece)
{
    return piece->end_ns - piece->start_ns;
}

/* Of a piece in the gap that leads to this point, if `time` lies in that gap. */
static int64_t part_after(const struct tc_path_point *point, int64_t start, int64_t end,
                          int64_t time)
{
    return time >= point[-1].time_ns ? TC_MAX(end - TC_MAX(start, time), 0) : 0;
}

static struct tally *tally_doings(const struct tc_host_work *work)
{
    const struct tc_host_time *host = work->host;
    const struct tc_graph *graph = host->graph;
    const struct tc_steps *steps = &work->report->steps;
    struct tally *tallies = TC_NEW(work->scratch, struct tally, host->doings.count);

    for (uint32_t i = 0; i < host->pieces.count; i++) {
        const struct tc_stretch *piece = &host->pieces.at[i];
        struct tally *tally = &tallies[piece->tag];

        if (tally->total_ns == 0 || length_of(piece) > length_of(&host->pieces.at[tally->piece]))
            tally->piece = i;
        int64_t own_ns = tc_own_ns(graph->prepared, piece->start_ns, piece->end_ns);

        tally->total_ns += own_ns;
        tally->long_ns += length_of(piece) > TC_SLOWEST_LAUNCH_NS ? own_ns : 0;
    }
    for (uint32_t i = 1; i < graph->path.count; i++) {
        const struct tc_path_point *point = &graph->path.at[i];

        for (uint32_t k = host->first_piece[point->node]; k < host->first_piece[point->node + 1];
             k++) {
            const struct tc_stretch *piece = &host->pieces.at[k];
            int64_t start = TC_MAX(piece->start_ns, point[-1].time_ns);
            int64_t end = TC_MIN(piece->end_ns, point->time_ns);
            int64_t steps_ns = tc_in_steady_steps(work->report, start, end);
            struct tally *tally = &tallies[piece->tag];

            tally->on_path_ns += TC_MAX(end - start, 0);
            tally->steps_ns += steps_ns;
            if (steps_ns > TC_SLOWEST_LAUNCH_NS && tally->last_long_gap != i) {
                tally->last_long_gap = i;
                tally->long_gaps++;
            }
            if (tc_node_kind(graph, point->node) == TC_NODE_CALL_START)
                tally->unseen_ns += part_after(point, start, end, steps->steady_from_ns) -
                                    part_after(point, start, end, steps->steady_to_ns);
        }
    }
    return tallies;
}

static int compare_weight(const struct tally *a, const struct tally *b)
{
    if (a->steps_ns != b->steps_ns)
        return TC_ORDER(b->steps_ns, a->steps_ns);
    return a->on_path_ns != b->on_path_ns ? TC_ORDER(b->on_path_ns, a->on_path_ns)
                                          : TC_ORDER(b->total_ns, a->total_ns);
}

/* What is large in the steps or in the whole run is replayed. */
static double weight_of(const struct tally *tally, const struct tc_report *report)
{
    double in_run = (double)tally->on_path_ns / (double)TC_MAX(report->window_ns, 1);
    int64_t steady_ns = report->steps.steady_to_ns - report->steps.steady_from_ns;

    return TC_MAX(in_run, (double)tally->steps_ns /
                              (double)TC_MAX(TC_MIN(steady_ns, report->window_ns), 1));
}

static int heaviest_first(const void *left, const void *right, void *context)
{
    const struct tc_host_work *work = context;
    const struct candidate *a = left, *b = right;
    int order = TC_ORDER(weight_of(&b->tally, work->report), weight_of(&a->tally, work->report));

    order = order ? order : compare_weight(&a->tally, &b->tally);
    return order ? order
                 : tc_compare_text(work->host->site_keys.at[a->site],
                                   work->host->site_keys.at[b->site]);
}

/* Whether it is the cost of a launch: an operator's dispatch, or a line that makes one. */
static bool is_launching(const struct tc_host_time *host, const struct tc_doing *doing)
{
    const struct tc_stack_facts *facts = tc_stack_facts(host->frames, doing->stack);
    uint32_t frame = doing->anchor != TC_NONE    ? doing->anchor
                     : facts->user != TC_NONE    ? facts->user
                     : facts->library != TC_NONE ? facts->library
                                                 : facts->operation;

    return tc_activity_may_be_work(doing->activity) && frame != TC_NONE &&
           host->launches_at[tc_line_of(host->frames, frame)];
}

static struct candidate *tally_sites(const struct tc_host_work *work)
{
    const struct tc_host_time *host = work->host;
    const struct tally *tallies = tally_doings(work);
    struct candidate *candidates = TC_NEW(work->scratch, struct candidate, host->site_keys.count);

    for (uint32_t i = 0; i < host->doings.count; i++) {
        const struct tc_doing *doing = &host->doings.at[i];
        struct candidate *site = &candidates[doing->site];

        if (site->tally.total_ns == 0 || compare_weight(&tallies[i], &tallies[site->doing]) < 0) {
            site->doing = i;
            site->tally.piece = tallies[i].piece;
            site->tally.long_gaps = tallies[i].long_gaps;
        }
        site->site = doing->site;
        site->samples += doing->samples;
        site->tally.total_ns += tallies[i].total_ns;
        site->tally.long_ns += tallies[i].long_ns;
        site->tally.on_path_ns += tallies[i].on_path_ns;
        site->tally.steps_ns += tallies[i].steps_ns;
        site->tally.unseen_ns += tallies[i].unseen_ns;
    }
    tc_sort(candidates, host->site_keys.count, sizeof *candidates, heaviest_first, (void *)work);
    return candidates;
}

/* The innermost span of a kind around its longest piece. */
static const char *span_of(const struct tc_host_work *work, const struct candidate *candidate,
                           enum tc_span_kind kind)
{
    const struct tc_graph *graph = work->host->graph;
    const struct tc_stretch *piece = &work->host->pieces.at[candidate->tally.piece];
    int64_t middle = piece->start_ns + length_of(piece) / 2;
    const struct tc_stretch *inner =
        tc_stretch_after(&graph->prepared->innermost, piece->thread, middle);
    uint32_t span = inner && inner->start_ns <= middle ? inner->tag : TC_NONE;

    while (span != TC_NONE && graph->trace->spans.at[span].kind != kind)
        span = graph->prepared->span_parents[span];
    if (span == TC_NONE)
        return NULL;
    return tc_without_numbers(work->report->pool,
                              tc_trace_text(graph->trace, graph->trace->spans.at[span].name));
}

static struct tc_host_site describe(const struct tc_host_work *work,
                                    const struct candidate *candidate)
{
    const struct tc_host_time *host = work->host;
    const struct tc_doing *doing = &host->doings.at[candidate->doing];
    const struct tc_stack_facts *facts = tc_stack_facts(host->frames, doing->stack);
    uint32_t library = doing->anchor != TC_NONE ? doing->anchor : facts->library;
    struct tc_host_site site = {
        .site = tc_pool_text(work->report->pool, host->site_keys.at[candidate->site]),
        .activity = doing->activity,
        .place = tc_kept_place(work, facts->user != TC_NONE ? facts->user : library),
        .library = tc_kept_place(work, facts->user != TC_NONE ? library : TC_NONE),
        .holder =
            tc_kept_place(work, tc_shown_frame(tc_stack_facts(host->frames, doing->holder_stack))),
        .operation = tc_kept_operation(work, doing->stack),
        .range = span_of(work, candidate, TC_SPAN_RANGE),
        .is_launching =
            is_launching(host, doing) && candidate->tally.long_ns * 2 <= candidate->tally.total_ns,
        .has_anchor = doing->anchor != TC_NONE,
        .is_idle = doing->is_idle,
        .in_loader = facts->signs.phase == TC_PHASE_DATA,
        .samples = candidate->samples,
        .total_ns = candidate->tally.total_ns,
        .on_path_ns = candidate->tally.on_path_ns,
        .steps_on_path_ns = candidate->tally.steps_ns,
        .steps_long_gaps = candidate->tally.long_gaps,
        .gain_ns = TC_UNKNOWN,
        .steps_gain_ns = TC_UNKNOWN,
    };

    if (!site.operation && host->graph->trace->source == TC_SOURCE_TRACECP)
        site.operation = span_of(work, candidate, TC_SPAN_OPERATOR);
    site.stack = tc_kept_stack(work, doing->stack, &site.stack_depth);
    return site;
}

static inline void leave_out_pieces(uint32_t node, const struct tc_edge *edge, tc_two *delays,
                                    const void *context)
{
    const struct shortening *by = context;
    uint32_t first = by->first_piece[node], end = by->first_piece[node + 1];

    if (first == end || tc_edge_delay(edge) <= 0 ||
        !tc_edge_is_between_calls(by->graph, node, edge))
        return;
    for (const struct tc_stretch *piece = by->pieces + first; piece < by->pieces + end; piece++) {
        const tc_two *goes = &by->goes[(size_t)piece->tag * TC_MOST_PAIRS];

        TC_EACH_PAIR(i, TC_MOST_PAIRS) delays[i] -= goes[i] * (double)length_of(piece);
    }
    TC_EACH_PAIR(i, TC_MOST_PAIRS) delays[i] = tc_later(delays[i], (tc_two){0, 0});
}

static void replay_without(const struct tc_host_work *work, struct removals *removals)
{
    const struct tc_host_time *host = work->host;
    tc_two *goes = TC_NEW(work->scratch, tc_two, (size_t)host->doings.count * TC_MOST_PAIRS);
    const struct shortening by = {host->first_piece, host->pieces.at, goes, host->graph};
    struct tc_saving savings[LANES];

    for (size_t i = 0; i < host->doings.count; i++)
        for (uint32_t lane = 0; lane < removals->count; lane++)
            goes[i * TC_MOST_PAIRS + lane / 2][lane % 2] =
                host->doings.at[i].site == removals->candidates[lane]->site;
    tc_replay_lanes(host->graph, TC_MOST_PAIRS, leave_out_pieces, &by, savings, work->scratch);
    for (uint32_t lane = 0; lane < removals->count; lane++) {
        struct tc_host_site *site = &work->report->host_sites.at[removals->places[lane]];

        site->gain_ns = savings[lane].run_ns;
        site->steps_gain_ns =
            savings[lane].steps_ns + (int64_t)((double)removals->candidates[lane]->tally.unseen_ns *
                                               (double)site->gain_ns / (double)site->on_path_ns);
    }
    removals->count = 0;
    tc_pool_release(work->scratch, goes);
}

void tc_find_host_sites(const struct tc_host_work *work)
{
    const struct tc_host_time *host = work->host;
    struct tc_report *report = work->report;

    if (host->pieces.count == 0)
        return;
    const struct candidate *candidates = tally_sites(work);
    struct removals removals = {0};
    uint32_t cheap = CHEAP_WORK / (host->graph->edges.count + 1);

    for (uint32_t i = 0; i < TC_MIN(host->site_keys.count, TC_MOST_SITES); i++) {
        const struct candidate *candidate = &candidates[i];
        bool is_large = weight_of(&candidate->tally, report) * TC_REPLAYED_HOST_PART >= 1;

        /* A sample may count in one part, and its time in another. */
        if (candidate->tally.total_ns == 0 &&
            (candidate->samples == 0 || !host->graph->prepared->is_part))
            continue;
        struct tc_host_site site = describe(work, candidate);
        /* The path stays as long as it is if nothing on it changes. */
        if (tc_can_predict(host->graph->prepared) && (site.on_path_ns == 0 || site.is_idle)) {
            site.gain_ns = site.steps_gain_ns = 0;
        } else if (tc_can_predict(host->graph->prepared) &&
                   (i < cheap || (is_large && i < FEWEST_REPLAYS))) {
            removals.candidates[removals.count] = candidate;
            removals.places[removals.count++] = report->host_sites.count;
        }
        TC_APPEND(report->pool, report->host_sites, site);
        if (removals.count == LANES)
            replay_without(work, &removals);
    }
    if (removals.count > 0)
        replay_without(work, &removals);
}
