/*
 * What happened in one process: the analyzer's only input. The recording reader and the importers
 * fill it, in any order and with the dirt left in; the analyzer sorts, joins and repairs.
 *
 * Everything is a flat array, and refers to other things by 32-bit index, TC_NONE for unknown.
 * Times are nanoseconds on one clock with any origin. Text is interned: see tc_trace_intern().
 */
#ifndef TRACECP_TRACE_H
#define TRACECP_TRACE_H

#include "common/array.h"
#include "tracecp/calls.h"
#include "tracecp/notices.h"

#define TC_NO_TIME INT64_MIN
/* Times beyond this, either way, are treated as missing, so that no sum can overflow. */
#define TC_TIME_LIMIT (INT64_C(1) << 62)

enum tc_source {
    TC_SOURCE_TRACECP,
    TC_SOURCE_KINETO,
    TC_SOURCE_NSYS
};

enum tc_direction {
    TC_DIRECTION_UNKNOWN,
    TC_HOST_TO_DEVICE,
    TC_DEVICE_TO_HOST,
    TC_DEVICE_TO_DEVICE, /* peer copies too */
    TC_HOST_TO_HOST
};

/* The kind of the host's side of a copy, or of a memset's target. */
enum tc_memory {
    TC_MEMORY_UNKNOWN,
    TC_MEMORY_PAGEABLE,
    TC_MEMORY_PINNED,
    TC_MEMORY_MANAGED,
    TC_MEMORY_DEVICE
};

enum tc_call_flag {
    TC_CALL_NESTED = 1 << 0,      /* known to be inside another call; times also tell */
    TC_CALL_FAILED = 1 << 1,      /* returned an error other than "not ready" */
    TC_CALL_READY = 1 << 2,       /* a query that found the work done */
    TC_CALL_NOT_READY = 1 << 3,   /* a query that did not; with neither flag it is unknown */
    TC_CALL_CAPTURED = 1 << 4,    /* went into a graph under capture, and ran nothing */
    TC_CALL_UNFINISHED = 1 << 5,  /* never returned; end_ns is the last moment known */
    TC_CALL_BY_PROFILER = 1 << 6, /* the profiler's own call, not the user's */
    TC_CALL_POLLS = 1 << 7,       /* stands for a loop of queries; only the analyzer sets this */
    TC_CALL_SHARED_EVENT = 1 << 8 /* another process may record its event */
};

/* A call of the CUDA runtime or driver. */
struct tc_call {
    int64_t start_ns, end_ns;
    uint32_t name;        /* without version or per-thread suffix */
    uint32_t thread;      /* required */
    uint32_t correlation; /* joins device operations; 0 for none */
    uint32_t stream;      /* the one it names; for a device-wide call, any one of its context */
    uint32_t event;       /* a small number shared by an event's records and the waits on it */
    uint32_t stack;
    uint32_t bytes;    /* by its arguments, saturated; 0 if unknown. A device record overrules */
    uint8_t direction; /* enum tc_direction, likewise */
    uint8_t role;      /* enum tc_role */
    uint16_t flags;    /* enum tc_call_flag */
};

enum tc_op_kind {
    TC_OP_KERNEL,
    TC_OP_MEMCPY,
    TC_OP_MEMSET,
    TC_OP_GRAPH,        /* a graph that was traced whole */
    TC_OP_HOST_FUNCTION /* a host callback, which holds up its stream */
};

/* How much of its device a kernel takes, which says whether others can run beside it. */
enum tc_fill {
    TC_FILL_UNKNOWN,
    TC_FILL_PART,
    TC_FILL_WHOLE
};

/* From a kernel's grid and block, and its device's multiprocessors; each 0 if unknown. */
enum tc_fill tc_fill_of(uint64_t blocks, uint64_t block_threads, uint32_t multiprocessors);

/* An operation on a stream. Both times are TC_NO_TIME if it never finished. */
struct tc_op {
    int64_t start_ns, end_ns;
    uint64_t bytes;
    uint32_t name;   /* a kernel's is demangled */
    uint32_t stream; /* required */
    uint32_t correlation;
    uint8_t kind;      /* enum tc_op_kind */
    uint8_t direction; /* enum tc_direction */
    uint8_t memory;    /* enum tc_memory */
    uint8_t fill;      /* enum tc_fill */
};

enum tc_span_kind {
    TC_SPAN_RANGE,       /* NVTX push and pop, record_function, ProfilerStep#N */
    TC_SPAN_ASYNC_RANGE, /* NVTX start and end: need not nest, and has no self time */
    TC_SPAN_OPERATOR,    /* a framework's operation, such as aten::item */
    TC_SPAN_FUNCTION,    /* a Python function */
    TC_SPAN_INNER_CALL,  /* a call inside a call; the analyzer makes these from nested calls */
    TC_SPAN_OVERHEAD,    /* the tracer's or CUPTI's own time on this thread */
    TC_SPAN_STARTUP,     /* context creation, module loading */
    TC_SPAN_KIND_COUNT
};

static inline bool tc_span_is_range(unsigned kind)
{
    return kind == TC_SPAN_RANGE || kind == TC_SPAN_ASYNC_RANGE;
}

/* The program's own code, not CUDA's or the tracer's. */
static inline bool tc_span_is_programs(unsigned kind)
{
    return tc_span_is_range(kind) || kind == TC_SPAN_OPERATOR || kind == TC_SPAN_FUNCTION;
}

static inline bool tc_span_is_one_off(unsigned kind)
{
    return kind == TC_SPAN_OVERHEAD || kind == TC_SPAN_STARTUP;
}

/* Host time other than a CUDA call. */
struct tc_span {
    int64_t start_ns, end_ns;
    uint32_t name;
    uint32_t thread; /* required */
    uint8_t kind;    /* enum tc_span_kind */
};

/* What a thread does in its own code. Recordings use these numbers. */
enum tc_activity {
    TC_ACTIVITY_UNKNOWN,
    TC_ACTIVITY_COMPUTING,
    TC_ACTIVITY_SLEEPING,
    TC_ACTIVITY_IO,
    TC_ACTIVITY_LOCK, /* a condition, a queue or a join too */
    TC_ACTIVITY_GIL,
    TC_ACTIVITY_GC,
    TC_ACTIVITY_PREEMPTED, /* it could have run, and had no core */
    TC_ACTIVITY_RECEIVING, /* from a socket, a pipe or a terminal; reports call it I/O */
    /* The analyzer tells these from the stack. */
    TC_ACTIVITY_DATA_LOADER,
    TC_ACTIVITY_IMPORTING,
    TC_ACTIVITY_COMPILING,
    TC_ACTIVITY_PEERS, /* in gloo or MPI */
    TC_ACTIVITY_COUNT
};

/* The thread has given up its core until something happens. */
static inline bool tc_activity_is_blocked(unsigned activity)
{
    return activity == TC_ACTIVITY_SLEEPING || activity == TC_ACTIVITY_LOCK ||
           activity == TC_ACTIVITY_RECEIVING;
}

/* The program's own work, or what may be. */
static inline bool tc_activity_may_be_work(unsigned activity)
{
    return activity == TC_ACTIVITY_COMPUTING || activity == TC_ACTIVITY_UNKNOWN;
}

static inline bool tc_activity_is_set_up(unsigned activity)
{
    return activity == TC_ACTIVITY_IMPORTING || activity == TC_ACTIVITY_COMPILING;
}

/*
 * A thread was seen at one stack from the start to the end, which may be one moment. The analyzer
 * shares the time between samples among them, so a source that knows of a hole fills it with a
 * sample that has no stack. One thread's samples do not overlap.
 */
struct tc_sample {
    int64_t start_ns, end_ns;
    uint32_t thread; /* required */
    uint32_t stack;
    uint32_t holder_stack; /* of the thread that held the GIL, if this one waited for it */
    uint16_t count;        /* of the looks that it stands for; 0 if it was made from spans */
    uint8_t activity;      /* enum tc_activity */
};

/*
 * What NCCL said of the call whose range began or ended at this time, or what another tool said of
 * a kernel. Unknown numbers are -1.
 */
struct tc_collective {
    int64_t time_ns;
    uint64_t communicator; /* the same on all its ranks; 0 if unknown */
    int64_t bytes;
    uint32_t thread;
    int32_t peer, rank, rank_count; /* the first two in one numbering, the same on all */
    /*
     * These three are 0 where unknown. A sequence is the same on all members. It counts the
     * communicator's collectives from 1, and apart from them the sends to or receives from a peer.
     */
    uint64_t sequence;
    uint32_t correlation;   /* of the kernel; then the time and the thread say nothing */
    uint32_t name_plus_one; /* of the operation, where no range names it */
};

struct tc_thread {
    int64_t id;
    uint32_t name;
};

enum tc_stream_kind {
    TC_STREAM_UNKNOWN,
    TC_STREAM_LEGACY,   /* the default stream, which orders against its context's blocking ones */
    TC_STREAM_BLOCKING, /* a per-thread default stream too */
    TC_STREAM_NON_BLOCKING
};

/*
 * A stream as the device numbers it, or as the host names it (one for each life of a handle).
 * Where a call and its operation name different ones, the analyzer makes them one.
 */
struct tc_stream {
    uint32_t id;      /* the device's number for it */
    uint32_t device;  /* ordinal */
    uint32_t context; /* any number, the same for the streams of one context */
    uint8_t kind;     /* enum tc_stream_kind */
};

enum tc_frame_flag {
    TC_FRAME_PYTHON = 1 << 0,
    TC_FRAME_DEFINITION_LINE = 1 << 1, /* the line is the function's first, not the call's */
    TC_FRAME_OPERATOR = 1 << 2,        /* these two are spans, with a name in `function` alone */
    TC_FRAME_RANGE = 1 << 3
};

struct tc_frame {
    uint64_t offset; /* in the module; 0 for Python */
    uint32_t function, file, module;
    uint32_t line;   /* 0 if unknown */
    uint32_t source; /* the text of that line */
    uint32_t flags;  /* enum tc_frame_flag */
};

/* Stacks form a tree: a stack is its innermost frame and its caller's stack. */
struct tc_stack {
    uint32_t frame, caller;
};

struct tc_device {
    uint32_t ordinal, name;
};

struct tc_trace_notice {
    enum tc_notice_code code;
    uint32_t text;
    int64_t count;
};

/* Texts are TC_NONE and numbers -1 where unknown. */
struct tc_run {
    uint32_t command, label, host;
    int64_t pid, rank;
    int64_t cuda_version, driver_version, cupti_version; /* as NVIDIA numbers them: 13000 */
    int64_t rank_count;                                  /* of the job; 0 too is unknown */
};

struct tc_trace {
    enum tc_source source;
    struct tc_run run;
    bool complete;
    bool out_of_memory;       /* an addition failed; check once, after filling */
    uint64_t dropped;         /* records known to be lost */
    int64_t call_cost_ns;     /* what recording one call added to it; 0 if unknown */
    int64_t sample_period_ns; /* between two looks at a thread; 0 if unknown */
    int64_t device_until_ns;  /* device records may be missing after this; TC_NO_TIME if none are */
    int64_t from_ns, to_ns;   /* the capture range; each TC_NO_TIME if there is none */

    TC_ARRAY(struct tc_call) calls;
    TC_ARRAY(struct tc_op) ops;
    TC_ARRAY(struct tc_span) spans;
    TC_ARRAY(struct tc_sample) samples;
    TC_ARRAY(struct tc_collective) collectives;
    TC_ARRAY(struct tc_thread) threads;
    TC_ARRAY(struct tc_stream) streams;
    TC_ARRAY(struct tc_device) devices;
    TC_ARRAY(struct tc_frame) frames;
    TC_ARRAY(struct tc_stack) stacks;
    TC_ARRAY(struct tc_trace_notice) notices;

    struct tc_trace_indexes *indexes;
};

/* NULL if memory is short. Freeing NULL is safe. */
struct tc_trace *tc_trace_new(enum tc_source source);
void tc_trace_free(struct tc_trace *trace);

/* These return an index. When memory is short they return TC_NONE and set out_of_memory. */
uint32_t tc_trace_add_call(struct tc_trace *trace, const struct tc_call *call);
uint32_t tc_trace_add_op(struct tc_trace *trace, const struct tc_op *op);
uint32_t tc_trace_add_span(struct tc_trace *trace, const struct tc_span *span);
uint32_t tc_trace_add_sample(struct tc_trace *trace, const struct tc_sample *sample);
uint32_t tc_trace_add_stream(struct tc_trace *trace, const struct tc_stream *stream);
uint32_t tc_trace_add_device(struct tc_trace *trace, const struct tc_device *device);

/* Likewise, but equal arguments give the same index. */
uint32_t tc_trace_thread(struct tc_trace *trace, int64_t id);
uint32_t tc_trace_frame(struct tc_trace *trace, const struct tc_frame *frame);
uint32_t tc_trace_stack(struct tc_trace *trace, uint32_t frame, uint32_t caller);
uint32_t tc_trace_intern_bytes(struct tc_trace *trace, const char *text, size_t length);
uint32_t tc_trace_intern(struct tc_trace *trace, const char *text);

/* NULL for TC_NONE. The text stays in place for as long as the trace lives. */
const char *tc_trace_text(const struct tc_trace *trace, uint32_t text);
uint32_t tc_trace_text_count(const struct tc_trace *trace);

/* Tells the user, in a whole sentence, of something that happened `count` times; nothing for 0. */
void tc_trace_notice(struct tc_trace *trace, enum tc_notice_code code, int64_t count,
                     const char *format, ...) __attribute__((format(printf, 4, 5)));
/* Likewise, with the sentence "`what`: COUNT." */
void tc_trace_tally(struct tc_trace *trace, enum tc_notice_code code, int64_t count,
                    const char *what);
bool tc_trace_has_notice(const struct tc_trace *trace, enum tc_notice_code code);

#endif
