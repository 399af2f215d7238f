/*
 * The state of reading one part of a recording. What depends on the order of time, or on records
 * that come later, is settled at the end.
 */
#ifndef TRACECP_RECORDING_READER_STATE_H
#define TRACECP_RECORDING_READER_STATE_H

#include "analyzer/recording/handles.h"
#include "analyzer/recording/recording.h"

/* An operation that takes its stream, or maybe its correlation id, from a call. */
struct tc_loose_op {
    uint32_t op, runtime_correlation;
};

struct tc_reader {
    const struct tc_recording *recording;
    struct tc_trace *trace;

    /* To the trace's own: from the recording's ids, and from the shared trace's indexes. */
    struct tc_map texts, kernel_names, call_names, stacks;
    struct tc_map shared_texts, shared_stacks;

    uint32_t thread_id, thread; /* of the block in hand; the index is TC_NONE until it is needed */
    struct tc_handles handles;
    TC_ARRAY(struct tc_loose_op) loose_ops;
    TC_ARRAY(struct tc_span) page_faults; /* and their transfers */
    uint32_t last_outermost;              /* call */
    uint64_t nameless_calls;
    int64_t latest_plain_ns; /* a record that ends later needs more care */
};

static inline uint32_t tc_reader_thread(struct tc_reader *reader)
{
    if (reader->thread == TC_NONE)
        reader->thread = tc_trace_thread(reader->trace, reader->thread_id);
    return reader->thread;
}

/* borrow.c: copies from the shared trace what the part uses, and no more. */
uint32_t tc_borrow_text(struct tc_reader *reader, uint32_t shared);
uint32_t tc_borrow_stack(struct tc_reader *reader, uint32_t id);
void tc_borrow_facts(struct tc_reader *reader);
void tc_borrow_thread_names(struct tc_reader *reader);
uint32_t tc_reader_text(struct tc_reader *reader, uint32_t id);

/* records.c */
void tc_read_call(struct tc_reader *reader, const struct tc_call_record *record);
void tc_read_op(struct tc_reader *reader, const struct tc_op_record *record);

/* What a record was read as. Others of its shape differ only in their times and their id. */
struct tc_likeness {
    bool is_known;
    union {
        struct tc_call call;
        struct tc_op op;
    };
};

/* As the two above, and faster from the second record of a shape on. */
void tc_read_call_like(struct tc_reader *reader, const struct tc_call_record *record,
                       struct tc_likeness *like);
void tc_read_op_like(struct tc_reader *reader, const struct tc_op_record *record,
                     struct tc_likeness *like);
void tc_read_span(struct tc_reader *reader, const struct tc_span_record *record);
void tc_read_sample(struct tc_reader *reader, const struct tc_sample_record *record);
void tc_read_collective(struct tc_reader *reader, const struct tc_collective_record *record);
void tc_add_range(struct tc_reader *reader, struct tc_span range);
void tc_join_loose_ops(struct tc_reader *reader);
void tc_settle_last_launches(struct tc_reader *reader);

/* page_faults.c */
void tc_join_page_faults(struct tc_reader *reader);

#endif
