/* Nests each thread's spans and calls, and totals their times and self times by name. */
#include "analyzer/prepare/prepare.h"
#include "common/sort.h"

/* Inner calls are only for timelines to show, and in a long recording a fifth of the memory. */
#define MOST_SPANS_WITH_INNER_CALLS 200000

struct open_span {
    int64_t start_ns, end_ns, children_ns;
    uint32_t span; /* TC_NONE for a call, outer or inner */
    uint32_t name, kind;
    uint32_t innermost; /* the span: itself, or the one around a call */
};

struct thread {
    TC_ARRAY(struct open_span) open;
    TC_ARRAY(struct tc_stretch) innermost;
    int64_t since_ns; /* when the innermost span last changed */
};

struct nester {
    const struct tc_draft *draft;
    struct thread *threads;
    bool keeps_inner_calls;
    uint32_t kept;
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

void tc_sort_spans(const struct tc_draft *draft)
{
    struct tc_trace *trace = draft->trace;

    tc_sort_by_time(draft->pool, trace->spans.at, trace->spans.count, sizeof *trace->spans.at,
                    break_tie, trace);
}

static inline uint32_t innermost_span(const struct thread *thread)
{
    return thread->open.count > 0 ? thread->open.at[thread->open.count - 1].innermost : TC_NONE;
}

static void note_change(struct nester *nester, uint32_t index, int64_t time)
{
    struct thread *thread = &nester->threads[index];
    uint32_t span = innermost_span(thread);

    if (span != TC_NONE && time > thread->since_ns)
        TC_APPEND(nester->draft->pool, thread->innermost,
                  (struct tc_stretch){thread->since_ns, time, index, span});
    thread->since_ns = TC_MAX(thread->since_ns, time);
}

static inline __attribute__((always_inline)) void close_innermost(struct nester *nester,
                                                                  uint32_t index)
{
    struct thread *thread = &nester->threads[index];
    struct open_span done = thread->open.at[thread->open.count - 1];
    struct tc_operation *row = tc_row_of(nester->draft, done.kind, done.name);
    int64_t length = tc_own_ns(nester->draft->prepared, done.start_ns, done.end_ns);

    if (done.span != TC_NONE) {
        note_change(nester, index, done.end_ns);
        nester->draft->trace->spans.at[done.span].end_ns = done.end_ns;
    }
    row->count += tc_owns(nester->draft->prepared, done.start_ns);
    row->total_ns += length;
    row->self_ns += TC_MAX(length - done.children_ns, 0);
    if (--thread->open.count > 0)
        thread->open.at[thread->open.count - 1].children_ns += length;
}

/* Python's functions cross the ranges that they open and close as a matter of course. */
static bool is_worth_a_notice(const struct open_span *cut, const struct open_span *other,
                              int64_t loss)
{
    int64_t tolerated = other->kind == TC_SPAN_FUNCTION ? (cut->end_ns - cut->start_ns) / 10 : 0;

    return (tc_span_is_range(cut->kind) || cut->kind == TC_SPAN_OPERATOR) &&
           loss > tolerated + TC_ROUNDING_NS;
}

/*
 * Closes what has ended. Of two spans that cross, the one that loses less is cut: a range that
 * begins inside a short __enter__ must not end with it.
 */
static inline __attribute__((always_inline)) void make_room(struct nester *nester, uint32_t index,
                                                            struct open_span *next)
{
    struct thread *thread = &nester->threads[index];

    while (thread->open.count > 0) {
        struct open_span *top = &thread->open.at[thread->open.count - 1];
        int64_t overlap = top->end_ns - next->start_ns, overhang = next->end_ns - top->end_ns;

        if (overlap > 0 && overhang <= 0)
            return;
        if (overlap > 0) {
            bool cuts_next = overhang <= overlap || top->span == TC_NONE;

            if (tc_owns(nester->draft->prepared, next->start_ns))
                nester->crossing += cuts_next ? is_worth_a_notice(next, top, overhang)
                                              : is_worth_a_notice(top, next, overlap);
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
static inline __attribute__((always_inline)) uint32_t enter(struct nester *nester, uint32_t index,
                                                            struct open_span next)
{
    struct thread *thread = &nester->threads[index];

    make_room(nester, index, &next);
    uint32_t parent = innermost_span(thread);
    if (next.span != TC_NONE)
        note_change(nester, index, next.start_ns);
    next.innermost = next.span != TC_NONE ? next.span : parent;
    TC_APPEND(nester->draft->pool, thread->open, next);
    return parent;
}

/* Moves the span down over any that were let go. */
static inline void open_span(struct nester *nester, struct tc_span span)
{
    const struct tc_draft *draft = nester->draft;
    bool is_inner_call = span.kind == TC_SPAN_INNER_CALL;
    uint32_t parent = TC_NONE, index = nester->kept;

    draft->trace->spans.at[index] = span;
    if (span.kind == TC_SPAN_ASYNC_RANGE) {
        struct tc_operation *row = tc_row_of(draft, span.kind, span.name);
        row->count += tc_owns(draft->prepared, span.start_ns);
        row->total_ns += tc_own_ns(draft->prepared, span.start_ns, span.end_ns);
    } else {
        parent =
            enter(nester, span.thread,
                  (struct open_span){span.start_ns, span.end_ns, 0, is_inner_call ? TC_NONE : index,
                                     span.name, .kind = span.kind});
    }
    if (tc_span_is_one_off(span.kind))
        TC_APPEND(draft->pool, draft->prepared->one_offs.list,
                  (struct tc_stretch){span.start_ns, span.end_ns, span.thread,
                                      span.kind == TC_SPAN_OVERHEAD ? TC_CATEGORY_OVERHEAD
                                                                    : TC_CATEGORY_STARTUP});
    if (!is_inner_call || nester->keeps_inner_calls)
        draft->prepared->span_parents[nester->kept++] = parent;
}

static bool starts_first(const struct tc_span *span, const struct tc_call *call)
{
    if (span->start_ns != call->start_ns)
        return span->start_ns < call->start_ns;
    return tc_span_is_programs(span->kind) || span->end_ns > call->end_ns;
}

void tc_nest_spans(const struct tc_draft *draft)
{
    struct tc_trace *trace = draft->trace;
    struct nester nester = {draft, TC_NEW(draft->pool, struct thread, trace->threads.count),
                            .keeps_inner_calls =
                                !draft->part && trace->spans.count <= MOST_SPANS_WITH_INNER_CALLS};
    uint32_t span = 0;

    draft->prepared->span_parents = TC_ROOM(draft->pool, uint32_t, trace->spans.count);
    for (uint32_t i = 0; i < trace->calls.count; i++) {
        const struct tc_call *call = &trace->calls.at[i];
        while (span < trace->spans.count && starts_first(&trace->spans.at[span], call))
            open_span(&nester, trace->spans.at[span++]);
        draft->prepared->links[i].span =
            enter(&nester, call->thread,
                  (struct open_span){call->start_ns, call->end_ns, 0, TC_NONE, call->name,
                                     .kind = TC_ROW_CALL});
    }
    while (span < trace->spans.count)
        open_span(&nester, trace->spans.at[span++]);
    for (uint32_t i = 0; i < trace->threads.count; i++) {
        while (nester.threads[i].open.count > 0)
            close_innermost(&nester, i);
        /* Thread by thread they are already in order, and need no sealing. */
        for (uint32_t k = 0; k < nester.threads[i].innermost.count; k++)
            TC_APPEND(draft->pool, draft->prepared->innermost.list,
                      nester.threads[i].innermost.at[k]);
        tc_pool_release(draft->pool, nester.threads[i].innermost.at);
        tc_pool_release(draft->pool, nester.threads[i].open.at);
    }
    trace->spans.count = nester.kept;
    TC_SHRINK(trace->spans);

    tc_trace_tally(draft->trace, TC_NOTICE_CROSSING_SPANS, nester.crossing,
                   "Spans that cross instead of nesting, cut to nest");
}
