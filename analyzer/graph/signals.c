/*
 * A wait for a value in memory, a semaphore or a shared event has no record of its own. It shows
 * in the first operation or sync to follow it: if that is late, the signal was the reason.
 */
#include "analyzer/graph/builder.h"

struct signal {
    struct tc_point awaited_from;
    struct tc_point arrival; /* once something has followed it */
    int64_t arrived_by_ns;
    uint32_t stream;
    bool has_recorded_source;
};

struct tc_signals {
    TC_ARRAY(struct signal) all;
    struct tc_map *by_node; /* the signal that whatever follows the node must wait for */
};

static struct signal *signal_before(const struct tc_signals *signals, struct tc_point point)
{
    uint32_t index = signals ? tc_map_get(signals->by_node, point.node) : TC_NONE;

    return index == TC_NONE ? NULL : &signals->all.at[index];
}

struct tc_point tc_await_signal(struct tc_builder *builder, struct tc_point work, uint32_t stream,
                                bool has_recorded_source)
{
    if (!builder->signals) {
        builder->signals = TC_NEW(builder->pool, struct tc_signals, 1);
        builder->signals->by_node = tc_pool_map(builder->pool);
    }
    struct tc_signals *signals = builder->signals;
    struct tc_point from = tc_join(builder, work, builder->last_host, TC_EDGE_JOIN);

    tc_pool_put(builder->pool, signals->by_node, from.node, signals->all.count);
    TC_APPEND(builder->pool, signals->all,
              (struct signal){from, {0}, TC_TIME_LIMIT, stream, has_recorded_source});
    return from;
}

/* Of two signals only one can be blamed: the one that may have come later. */
void tc_join_signals(struct tc_builder *builder, struct tc_point both, struct tc_point a,
                     struct tc_point b)
{
    const struct signal *later = signal_before(builder->signals, a),
                        *other = signal_before(builder->signals, b);

    if (!later || (other && other->arrived_by_ns >= later->arrived_by_ns))
        later = other;
    if (later && later->arrived_by_ns > both.time_ns)
        tc_pool_put(builder->pool, builder->signals->by_node, both.node,
                    (uint32_t)(later - builder->signals->all.at));
}

/* In a replay the wait keeps its length, as a collective does, and at worst its end. */
static struct tc_point add_arrival(struct tc_builder *builder, const struct signal *signal,
                                   int64_t time_ns)
{
    struct tc_point arrival = tc_add_node(builder, TC_NODE_JOIN, 0, time_ns);

    tc_add_edge(builder, signal->awaited_from, TC_EDGE_SIGNAL);
    tc_add_outside_edge(builder);
    builder->graph->guesses.signals_ns += time_ns - signal->awaited_from.time_ns;
    return arrival;
}

struct tc_point tc_pass_signal(struct tc_builder *builder, struct tc_point work, int64_t ready_ns,
                               int64_t time_ns)
{
    struct signal *signal = signal_before(builder->signals, work);

    if (!signal || time_ns < work.time_ns)
        return work;
    ready_ns = TC_MAX(ready_ns, work.time_ns);
    if (signal->arrived_by_ns == TC_TIME_LIMIT) {
        if (time_ns - ready_ns > TC_SLOW_CALL_NS)
            signal->arrival = add_arrival(builder, signal, time_ns);
        else if (!signal->has_recorded_source) /* it may have come only just in time */
            signal->arrival = add_arrival(builder, signal, signal->awaited_from.time_ns);
        signal->arrived_by_ns = time_ns;
        if (signal->stream != TC_NONE)
            tc_hold_stream(builder, signal->stream, signal->arrival);
    }
    return signal->arrival.time_ns > time_ns + TC_CLOCK_SLACK_NS
               ? work
               : tc_join(builder, work, signal->arrival, TC_EDGE_JOIN);
}
