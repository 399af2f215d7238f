/*
 * A kernel follows the last one of another stream that it cannot run beside. Where they did
 * overlap, the edge's delay is negative, so that a replay allows that much and no more.
 */
#include "analyzer/graph/builder.h"

#define MOST_DEVICES 64

struct latest_kernel {
    struct tc_point end;
    int64_t start_ns;
};

struct tc_capacity {
    struct device {
        struct latest_kernel whole; /* of those known to fill the device */
        struct latest_kernel large; /* of those not known to leave room */
    } devices[MOST_DEVICES];
};

void tc_capacity_init(struct tc_builder *builder)
{
    builder->capacity = TC_NEW(builder->pool, struct tc_capacity, 1);
}

/* NULL if it competes for nothing. Collectives are made to run beside other kernels. */
static inline struct device *device_of(const struct tc_builder *builder, uint32_t index)
{
    const struct tc_op *op = &builder->trace->ops.at[index];
    uint32_t ordinal = builder->trace->streams.at[op->stream].device;

    if (op->fill == TC_FILL_PART ||
        tc_category_of_op(builder->prepared, index) != TC_CATEGORY_KERNEL)
        return NULL;
    return &builder->capacity->devices[ordinal == TC_NONE ? 0 : ordinal % MOST_DEVICES];
}

static bool precedes(const struct latest_kernel *other, const struct tc_op *op)
{
    return other->end.node != 0 && other->end.stream != op->stream &&
           other->start_ns <= op->start_ns;
}

void tc_add_capacity_edges(struct tc_builder *builder, uint32_t index)
{
    const struct tc_op *op = &builder->trace->ops.at[index];
    const struct device *device = device_of(builder, index);

    if (!device)
        return;
    bool is_sure = op->fill == TC_FILL_WHOLE && precedes(&device->whole, op);
    if (is_sure) {
        bool overlaps = device->whole.end.time_ns > op->start_ns + TC_CLOCK_SLACK_NS;
        tc_add_edge(builder, device->whole.end,
                    TC_EDGE_CAPACITY | (overlaps ? TC_EDGE_NEVER_BINDS : 0));
    }
    if (precedes(&device->large, op) &&
        !(is_sure && device->large.end.node == device->whole.end.node)) {
        tc_add_edge(builder, device->large.end,
                    TC_EDGE_CAPACITY | TC_EDGE_NEVER_BINDS | TC_EDGE_AT_WORST);
        builder->graph->may_lack_capacity = true;
    }
}

void tc_note_kernel_end(struct tc_builder *builder, uint32_t index, struct tc_point end)
{
    const struct tc_op *op = &builder->trace->ops.at[index];
    struct device *device = device_of(builder, index);

    if (device && end.time_ns >= device->large.end.time_ns)
        device->large = (struct latest_kernel){end, op->start_ns};
    if (device && op->fill == TC_FILL_WHOLE && end.time_ns >= device->whole.end.time_ns)
        device->whole = (struct latest_kernel){end, op->start_ns};
}
