/*
 * The parts of the PyTorch profiler importer:
 *   kineto_chunks.c   cuts the text into chunks, and spreads them over threads
 *   kineto_batch.cc   reads a chunk of whole events, fast
 *   kineto_collectives.c says which collective a kernel runs
 *   kineto_document.c reads any other chunk, and what surrounds the events
 *   kineto_events.c   turns an event into a call, an operation or a span
 *   kineto_owners.c   tells whose each event is, in a file merged from several processes
 *   kineto_rocm.c     mends what ROCm labels otherwise than CUDA
 *   kineto_stacks.c   gives the calls their Python stacks, and the threads their samples
 */
#ifndef TRACECP_INPUTS_KINETO_IMPORT_H
#define TRACECP_INPUTS_KINETO_IMPORT_H

#include "common/interner.h"
#include "inputs/builder.h"
#include "inputs/json_repair.h"
#include "inputs/kineto_event.h"
#include "inputs/kineto_owners.h"

/* A stretch of a thread's time that has one Python stack. */
struct tc_scope {
    int64_t start_ns, end_ns;
    uint32_t thread;
    uint32_t text; /* a function's name in the trace, or an entry of `call_stacks` */
    uint32_t parent, stack;
};

struct tc_given_name {
    int64_t id;
    uint32_t name;
};

struct tc_kineto {
    struct tc_builder builder;
    uint64_t event_count; /* those with a phase */
    struct tc_interner call_stacks;
    TC_ARRAY(struct tc_scope) operator_scopes;
    TC_ARRAY(struct tc_span) threadless_overhead;
    TC_ARRAY(struct tc_given_name) thread_names, process_names;
    TC_ARRAY(struct tc_collective) collective_calls; /* as operators describe them */
    struct tc_interner callers;                      /* the pids of the calls */
    struct tc_owners *owners;                        /* only where there are several */
    bool has_hip_calls;
    int64_t base_ns;
    uint64_t foreign_count; /* events of a category that we do not know */
    uint32_t foreign_category;
};

void tc_kineto_add_event(struct tc_kineto *kineto, const struct tc_kineto_event *event);
/* `span` is the operator's that the event is, or NULL for a kernel. */
void tc_kineto_describe_collective(struct tc_kineto *kineto, const struct tc_kineto_event *event,
                                   const struct tc_span *span);
void tc_kineto_finish_collectives(struct tc_kineto *kineto);
void tc_kineto_mend_rocm(struct tc_kineto *kineto);
void tc_kineto_add_stacks(struct tc_kineto *kineto);

/* Where the stream reader is in the document. */
struct tc_kineto_document {
    struct tc_json_stream stream;
    struct tc_json_repair repair;
    struct tc_kineto *kineto;
    bool stop_at_events, has_events;
    int section, key;
    int event_depth;    /* of an event's braces; 0 outside the events */
    uint64_t event_end; /* the offset after the last whole event */
    bool in_event, in_arguments, in_dimensions;
    struct tc_kineto_event event;
    struct {
        char *bytes;
        size_t capacity;
    } copies[TC_TEXT_FIELDS];
    struct tc_listed_device device;
};

void tc_kineto_document_start(struct tc_kineto_document *document, struct tc_kineto *kineto,
                              const char *path, struct tc_error *error);
void tc_kineto_document_free(struct tc_kineto_document *document);

/* Feeds the whole file to the document, and does not finish its stream. */
bool tc_kineto_read_chunks(struct tc_kineto_document *document);

#endif
