/* Nests each thread's spans and calls, and totals their times and self times by name. */
#include "analyzer/prepare/prepare.h"
#include "analyzer/util/sort.h"

struct open_span {
    int64_t start_ns, end_ns, children_ns;
    uint32_t span; /* TC_NONE for a call */
    uint32_t name, kind;
};

struct thread {
    TC_ARRAY(struct open_span) open;
    int64_t since_ns; /* when the innermost span last changed */
};

struct nester {
    struct tc_analysis *analysis;
    struct thread *threads;
    int64_t crossing;
};

static int break_tie(const void *left, const void *right, void *context)
{
    const struct tc_span *a = left, *b = right;
    const struct tc_trace *trace = context;

    if (a->thread != b->thread)
        return TC_ORDER(trace->threads.at[a->thread].id, trace->threads.at[b->thread].id);
    if (a->end_ns != b->end_ns)
        return TC_ORDER(b->end_ns, a->end_ns);
    if (a->kind != b->kind)
        return TC_ORDER(a->kind, b->kind);
    /* In reverse, since PyTorch's inner operators start with an underscore. */
    return tc_compare_text(tc_trace_text(trace, b->name), tc_trace_text(trace, a->name));
}

static uint32_t innermost_span(const struct thread *thread)
{
    for (uint32_t depth = thread->open.count; depth-- > 0;)
        if (thread->open.at[depth].span != TC_NONE)
            return thread->open.at[depth].span;
    return TC_NONE;
}

static void note_change(struct nester *nester, uint32_t index, int64_t time)
{
    struct thread *thread = &nester->threads[index];
    uint32_t span = innermost_span(thread);

    if (span != TC_NONE && time > thread->since_ns)
        TC_APPEND(&nester->analysis->pool, nester->analysis->innermost.list,
                  (struct tc_stretch){thread->since_ns, time, index, span});
    thread->since_ns = TC_MAX(thread->since_ns, time);
}

static void close_innermost(struct nester *nester, uint32_t index)
{
    struct thread *thread = &nester->threads[index];
    struct open_span done = thread->open.at[thread->open.count - 1];
    struct tc_operation *row = tc_operation_row(nester->analysis, done.kind, done.name);
    int64_t length = done.end_ns - done.start_ns;

    if (done.span != TC_NONE) {
        note_change(nester, index, done.end_ns);
        nester->analysis->trace->spans.at[done.span].end_ns = done.end_ns;
    }
    row->count++;
    row->total_ns += length;
    row->self_ns += TC_MAX(length - done.children_ns, 0);
    if (--thread->open.count > 0)
        thread->open.at[thread->open.count - 1].children_ns += length;
}

/* Python's functions cross the ranges that they open and close as a matter of course. */
static bool is_worth_a_warning(const struct open_span *cut, const struct open_span *other,
                               int64_t loss)
{
    if (other->kind == TC_OPERATION_FUNCTION)
        return cut->kind <= TC_OPERATION_OPERATOR &&
               loss > (cut->end_ns - cut->start_ns) / 10 + TC_ROUNDING_NS;
    return cut->kind <= TC_OPERATION_OPERATOR && loss > TC_ROUNDING_NS;
}

/*
 * Closes what has ended. Of two spans that cross, the one that loses less is cut: a range that
 * begins inside a short __enter__ must not end with it.
 */
static void make_room(struct nester *nester, uint32_t index, struct open_span *next)
{
    struct thread *thread = &nester->threads[index];

    while (thread->open.count > 0) {
        struct open_span *top = &thread->open.at[thread->open.count - 1];
        int64_t overlap = top->end_ns - next->start_ns, overhang = next->end_ns - top->end_ns;

        if (overlap > 0 && overhang <= 0)
            return;
        if (overlap > 0) {
            bool cuts_next = overhang <= overlap || top->span == TC_NONE;

            nester->crossing += cuts_next ? is_worth_a_warning(next, top, overhang)
                                          : is_worth_a_warning(top, next, overlap);
            if (cuts_next) {
                next->end_ns = top->end_ns;
                return;
            }
            top->end_ns = next->start_ns;
        }
        close_innermost(nester, index);
    }
}

/* Returns the span around it. */
static uint32_t open(struct nester *nester, uint32_t index, struct open_span next)
{
    struct thread *thread = &nester->threads[index];

    make_room(nester, index, &next);
    uint32_t parent = innermost_span(thread);
    if (next.span != TC_NONE)
        note_change(nester, index, next.start_ns);
    TC_APPEND(&nester->analysis->pool, thread->open, next);
    return parent;
}

static void open_span(struct nester *nester, uint32_t index)
{
    struct tc_analysis *analysis = nester->analysis;
    const struct tc_span *span = &analysis->trace->spans.at[index];

    if (span->kind == TC_SPAN_ASYNC_RANGE) {
        struct tc_operation *row = tc_operation_row(analysis, span->kind, span->name);
        row->count++;
        row->total_ns += span->end_ns - span->start_ns;
        return;
    }
    if (span->kind == TC_SPAN_OVERHEAD || span->kind == TC_SPAN_STARTUP)
        TC_APPEND(&analysis->pool, analysis->one_offs.list,
                  (struct tc_stretch){span->start_ns, span->end_ns, span->thread,
                                      span->kind == TC_SPAN_OVERHEAD ? TC_CATEGORY_OVERHEAD
                                                                     : TC_CATEGORY_STARTUP});
    analysis->span_parents[index] =
        open(nester, span->thread,
             (struct open_span){span->start_ns, span->end_ns, 0, index, span->name, span->kind});
}

static bool starts_first(const struct tc_span *span, const struct tc_call *call)
{
    if (span->start_ns != call->start_ns)
        return span->start_ns < call->start_ns;
    return span->kind < TC_SPAN_INNER_CALL || span->end_ns > call->end_ns;
}

void tc_nest_spans(struct tc_analysis *analysis)
{
    struct tc_trace *trace = analysis->trace;
    struct nester nester = {analysis, TC_NEW(&analysis->pool, struct thread, trace->threads.count),
                            0};
    uint32_t span = 0;

    tc_sort_by_time(&analysis->pool, trace->spans.at, trace->spans.count, sizeof *trace->spans.at,
                    break_tie, trace);
    analysis->span_parents = tc_pool_indexes(&analysis->pool, trace->spans.count);
    for (uint32_t i = 0; i < trace->calls.count; i++) {
        const struct tc_call *call = &trace->calls.at[i];
        while (span < trace->spans.count && starts_first(&trace->spans.at[span], call))
            open_span(&nester, span++);
        analysis->facts[i].span = open(&nester, call->thread,
                                       (struct open_span){call->start_ns, call->end_ns, 0, TC_NONE,
                                                          call->name, TC_OPERATION_CALL});
    }
    while (span < trace->spans.count)
        open_span(&nester, span++);
    for (uint32_t i = 0; i < trace->threads.count; i++) {
        while (nester.threads[i].open.count > 0)
            close_innermost(&nester, i);
        tc_pool_release(&analysis->pool, nester.threads[i].open.at);
    }
    tc_stretches_seal(&analysis->innermost);
    tc_warn_count(analysis, nester.crossing, "Spans that cross instead of nesting, cut to nest");
}
