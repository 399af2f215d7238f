/*
 * After a stream wait whose stream and event are unknown, each stream's next operation depends on
 * every other stream's last one from before the wait, if that had ended by its start.
 */
#include "analyzer/graph/builder.h"

#define REMEMBERED_WAITS 8
/* Each inference looks at every stream, so only this many take part. */
#define MOST_STREAMS 256

struct mark {
    struct tc_point end;
    uint32_t waits_before; /* how many waits there had been when it was launched */
};

struct stream {
    struct mark marks[REMEMBERED_WAITS]; /* its last operation in each span between waits */
    uint32_t mark_count;
    uint32_t waits_handled;
};

struct tc_inferred_waits {
    uint32_t *numbers; /* by the trace's stream */
    TC_ARRAY(struct stream) streams;
    uint32_t count;
};

struct tc_inferred_waits *tc_inferred_waits_new(struct tc_builder *builder)
{
    struct tc_inferred_waits *waits = TC_NEW(builder->pool, struct tc_inferred_waits, 1);

    waits->numbers = tc_pool_indexes(builder->pool, builder->trace->streams.count);
    return waits;
}

static struct mark *mark_back(struct stream *stream, uint32_t back)
{
    return &stream->marks[(stream->mark_count - 1 - back) % REMEMBERED_WAITS];
}

void tc_note_stream_end(struct tc_builder *builder, struct tc_inferred_waits *waits,
                        struct tc_point end)
{
    if (waits->numbers[end.stream] == TC_NONE) {
        if (waits->streams.count == MOST_STREAMS)
            return;
        waits->numbers[end.stream] = waits->streams.count;
        TC_APPEND(builder->pool, waits->streams, (struct stream){0});
    }
    struct stream *stream = &waits->streams.at[waits->numbers[end.stream]];
    if (stream->mark_count == 0 || mark_back(stream, 0)->waits_before != waits->count)
        stream->mark_count++;
    *mark_back(stream, 0) = (struct mark){end, waits->count};
    stream->waits_handled = waits->count;
}

void tc_note_unknown_wait(struct tc_inferred_waits *waits)
{
    waits->count++;
}

void tc_add_inferred_waits(struct tc_builder *builder, struct tc_inferred_waits *waits,
                           const struct tc_op *op)
{
    uint32_t own = waits->numbers[op->stream];
    uint32_t handled = own == TC_NONE ? 0 : waits->streams.at[own].waits_handled;

    for (uint32_t i = 0; handled != waits->count && i < waits->streams.count; i++) {
        struct stream *other = &waits->streams.at[i];

        for (uint32_t back = 0; i != own && back < TC_MIN(other->mark_count, REMEMBERED_WAITS);
             back++) {
            const struct mark *mark = mark_back(other, back);
            if (mark->waits_before < waits->count && mark->end.time_ns <= op->start_ns) {
                tc_add_edge(builder, mark->end, TC_EDGE_INFERRED_WAIT);
                break;
            }
            if (mark->waits_before <= handled)
                break;
        }
    }
}
