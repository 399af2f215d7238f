/*
 * The recording: what the preloaded object writes and the reader reads. Little-endian.
 *
 * A file is a header of TC_RECORDING_PAGE bytes, then chunks. It is written through shared
 * mappings, and is valid at every moment: whatever makes a piece count (a chunk's magic, a record's
 * or a blob's type) is stored no sooner than the rest of that piece, and unused space is zero.
 *
 * Records are written to chunks as they are. Since version 2 the tracer's thread then packs them
 * into segments (recording_segments.h), and the chunks' space is used again.
 *
 * The format grows without a new version: a reader skips chunks, records and blobs whose type it
 * does not know, steps by the sizes in the file, and ignores flags that it does not know. Only a
 * change that an older reader would misread raises the version.
 *
 * Times are nanoseconds of CLOCK_MONOTONIC, the device's too; 0 is "no time". A text is the id of
 * a TC_BLOB_STRING, 0 for none. Blobs may lie before or after the records that refer to them.
 */
#ifndef TRACECP_RECORDING_H
#define TRACECP_RECORDING_H

#include <stdint.h>

#define TC_RECORDING_MAGIC "\x89tracecp" /* 8 bytes, without the terminator */
#define TC_RECORDING_VERSION 2
#define TC_RECORDING_PAGE 4096

/* ---- The header ---- */

enum tc_recording_flag {
    /* Recording ended in order: at exit, or at the end of the capture range. */
    TC_RECORDING_ENDED = 1 << 0,
    /* Device activity was switched on. Without this the recording is host-only. */
    TC_RECORDING_DEVICE = 1 << 1,
    /* The last flush was made, and no device record is missing beyond those counted as dropped. */
    TC_RECORDING_DEVICE_COMPLETE = 1 << 2,
    /* A capture range was asked for. If from_ns is 0, it never began. */
    TC_RECORDING_RANGED = 1 << 3,
    /* The process has called exit() or _exit(), and exit_status is valid. */
    TC_RECORDING_EXITED = 1 << 4,
    /* A copy that `tracecp snapshot` made of a running process's recording. It ends at to_ns. */
    TC_RECORDING_SNAPSHOT = 1 << 5,
    /* It records between `tracecp start` and `stop`. from_ns and to_ns are the latest such. */
    TC_RECORDING_MANUAL = 1 << 6,
    /* While its process lives, that has a read lock on the byte at TC_LIFE_LOCK_OFFSET. */
    TC_RECORDING_LOCKED = 1 << 7
};

#define TC_LIFE_LOCK_OFFSET (INT64_C(1) << 62)
#define TC_LONGEST_HOLD_NS INT64_C(1000000000)

/* The header's counts of what has no record, as they were at some time. */
struct tc_omissions {
    uint64_t dropped_device, dropped_host, folded_queries;
};

struct tc_recording_header {
    char magic[8];
    uint32_t version;
    uint32_t header_size;          /* the first chunk's offset */
    uint32_t flags;                /* enum tc_recording_flag */
    uint32_t command, label, host; /* texts; the command's words are joined by spaces */
    int64_t pid, rank;             /* this and the versions are -1 where unknown */
    int64_t cuda_version, driver_version, cupti_version;
    int64_t start_ns;          /* when the recording began */
    int64_t start_realtime_ns; /* the same moment, since the epoch */
    int64_t alive_ns;          /* it was alive then; renewed each second, until the last flush */
    int64_t from_ns, to_ns;    /* the capture range; calls that set up streams may precede it */
    /* With DEVICE but not DEVICE_COMPLETE: device records may be missing after this time. */
    int64_t device_until_ns;
    uint64_t dropped_device; /* records that CUPTI dropped */
    uint64_t dropped_host;   /* records lost to a passing failure, before any stop */
    uint64_t file_size;      /* up to the last chunk's end. A shorter file was cut */
    /* If not 0, the file could not grow (size limit, full disk), and covers only up to here. */
    int64_t stopped_ns;
    char stop_reason[256]; /* a whole sentence for the user, terminated */
    /* Queries that found the work not ready, as two before them had, and that have no record. */
    uint64_t folded_queries;
    int64_t call_cost_ns; /* of recording a launch, CUPTI aside, as the process measured it; or 0 */
    int32_t exit_status;
    int32_t fatal_signal; /* written by `tracecp run`, which saw the process die of it; or 0 */

    /* Version 1 ends here. */
    uint64_t chunk_count;                 /* the sequence of the newest chunk */
    uint64_t first_segment, next_segment; /* those before the first were dropped */
    uint64_t reuses;      /* rises before space is freed, and again before it is used anew */
    int64_t keep_ns;      /* TRACECP_KEEP; or 0 */
    int64_t kept_from_ns; /* if not 0, what came before this time was dropped */
    struct tc_omissions before_kept;

    /* The command changes the first of each pair, and the process copies it once it has acted. */
    uint32_t snapshot_asked, snapshot_served;
    uint32_t capture_asked, capture_served; /* odd for on */
    int64_t snapshot_ns;                    /* when the process took up the latest snapshot */
    int64_t hold_until_ns;                  /* a reader asks that nothing be packed until then */
    uint64_t machine;                       /* see common/machine.h */
    uint32_t snapshot_saved; /* by the command; until then, what that snapshot needs is kept */
    uint32_t reserved;
};

/* ---- Chunks ---- */

#define TC_CHUNK_MAGIC UINT32_C(0x4b4e4843) /* "CHNK" */

enum tc_chunk_type {
    TC_CHUNK_RECORDS = 1, /* records of record_size bytes, up to the first of type 0 */
    TC_CHUNK_BLOBS = 2,   /* blobs, up to the first of type 0 */
    TC_CHUNK_SEGMENT = 3, /* tc_segment_header */
    TC_CHUNK_UNUSED = 4   /* being filled or emptied */
};

/*
 * Starts at a multiple of TC_RECORDING_PAGE. Where the magic is 0, the chunk was never begun: go on
 * at the next page. One thread's chunks are in the order of time, by sequence or else by offset.
 */
struct tc_chunk {
    uint32_t magic;
    uint16_t type;        /* enum tc_chunk_type */
    uint16_t record_size; /* at least sizeof(union tc_record); 0 for blobs */
    uint32_t size;        /* this header included; a multiple of TC_RECORDING_PAGE */
    uint32_t thread;      /* the system's id of the thread that made the records; 0 for none */

    /* Version 1 ends here. */
    uint64_t sequence; /* counts chunks of records and of blobs, from 1 */
    uint32_t packed;   /* at least so many of its records have gone into segments */
    uint32_t check;    /* ~size */
};

#define TC_CHUNK_SIZE_IN_VERSION_1 16

/* ---- Records ---- */

enum tc_record_type {
    TC_RECORD_CALL = 1,        /* tc_call_record */
    TC_RECORD_OP = 2,          /* tc_op_record */
    TC_RECORD_SPAN = 3,        /* tc_span_record */
    TC_RECORD_RANGE_PUSH = 4,  /* tc_range_record; ranges nest by thread and domain */
    TC_RECORD_RANGE_POP = 5,   /* tc_range_record; its push may precede the capture range */
    TC_RECORD_RANGE_START = 6, /* tc_range_record */
    TC_RECORD_RANGE_END = 7,   /* tc_range_record; joins its start by id, from any thread */
    TC_RECORD_THREAD = 8,      /* tc_thread_record; of several for one thread, prefer by_user */
    TC_RECORD_STREAM = 9,      /* tc_stream_record */
    TC_RECORD_CONTEXT = 10,    /* tc_context_record */
    TC_RECORD_DEVICE = 11,     /* tc_device_record */
    TC_RECORD_COLLECTIVE = 12, /* tc_collective_record */
    TC_RECORD_SAMPLE = 13      /* tc_sample_record */
};

enum tc_call_record_flag {
    TC_RECORDED_NESTED = 1 << 0,      /* inside the thread's latest call that is not nested */
    TC_RECORDED_PER_THREAD = 1 << 1,  /* a _ptsz or _ptds form: handle 0 means handle 2 */
    TC_RECORDED_STREAM = 1 << 2,      /* `stream` is known; 0 for a call on the default stream */
    TC_RECORDED_CAPTURED = 1 << 3,    /* went into a graph under capture, and ran nothing */
    TC_RECORDED_SHARED_EVENT = 1 << 4 /* another process or API may record its event */
};

#define TC_HANDLE_LEGACY 1     /* the legacy default stream; 0 too, without PER_THREAD */
#define TC_HANDLE_PER_THREAD 2 /* the calling thread's own default stream */
#define TC_RESULT_NOT_READY 600
#define TC_STREAM_FLAG_NON_BLOCKING 1

/* These numbers are those of enum tc_direction and enum tc_memory in trace.h. */
enum tc_recorded_direction {
    TC_RECORDED_HOST_TO_DEVICE = 1,
    TC_RECORDED_DEVICE_TO_HOST = 2,
    TC_RECORDED_DEVICE_TO_DEVICE = 3,
    TC_RECORDED_HOST_TO_HOST = 4
};

enum tc_recorded_memory {
    TC_RECORDED_PAGEABLE = 1,
    TC_RECORDED_PINNED = 2,
    TC_RECORDED_MANAGED = 3,
    TC_RECORDED_DEVICE_MEMORY = 4
};

/*
 * An outermost call is written, with its stack, before CUDA is entered, and end_ns last when it
 * returns. A nested call is written whole when it returns, so it follows the call that holds it,
 * to which it has already lent its stream and context, and its correlation id if that had none.
 * Handles are reused: each successful create starts a new stream or event.
 */
struct tc_call_record {
    uint8_t type;
    uint8_t flags;        /* enum tc_call_record_flag */
    uint16_t call;        /* the id of a TC_BLOB_CALL_NAME */
    uint16_t result;      /* CUDA's error code, saturated */
    uint16_t context;     /* CUPTI's id of the current context, its low bits; 0 if unknown */
    uint32_t correlation; /* 0 for none */
    uint32_t stack;       /* see recording_stacks.h; 0 for none */
    int64_t start_ns;
    int64_t end_ns;  /* 0 if it has not returned */
    uint64_t stream; /* the host's handle; for a create, the new one */
    union {
        uint64_t event; /* roles with TC_NAMES_EVENT: the handle or the signal; 0 if unknown */
        uint64_t other_context; /* DEVICE_SYNC: its handle, if it is not the current one */
        uint64_t stream_flags;  /* STREAM_CREATE */
        struct {
            uint32_t bytes;    /* saturated; 0 if unknown */
            uint8_t direction; /* enum tc_recorded_direction; 0 if unknown */
        } transfer;            /* COPY*, MEMSET*, PREFETCH, ALLOC* */
    };
};

enum tc_recorded_op {
    TC_RECORDED_KERNEL = 0,
    TC_RECORDED_MEMCPY = 1,
    TC_RECORDED_MEMSET = 2,
    TC_RECORDED_GRAPH = 3,
    TC_RECORDED_HOST_FUNCTION = 4 /* its stream is that of the call with its correlation id */
};

#define TC_RECORDED_NO_STREAM UINT32_MAX

/* An operation on the device. They come late and in any order; times may be 0 or reversed. */
struct tc_op_record {
    uint8_t type;
    uint8_t kind;      /* enum tc_recorded_op */
    uint8_t direction; /* enum tc_recorded_direction; 0 if unknown */
    uint8_t memory;    /* enum tc_recorded_memory: a copy's host side, a memset's target; or 0 */
    uint32_t name;     /* text: a kernel's, mangled; else 0 */
    uint32_t correlation;
    uint32_t runtime_correlation; /* a copy may match its call by this instead; or 0 */
    int64_t start_ns, end_ns;
    union {
        uint64_t bytes;
        struct {
            uint32_t blocks, block_threads; /* a kernel's, saturated; 0 if unknown */
        };
    };
    uint32_t stream;  /* CUPTI's id, which has nothing to do with the host's handle */
    uint16_t device;  /* ordinal */
    uint16_t context; /* as in tc_call_record */
};

enum tc_recorded_span {
    TC_RECORDED_OVERHEAD = 1,  /* the tracer's or CUPTI's own time */
    TC_RECORDED_STARTUP = 2,   /* context creation, module loading */
    TC_RECORDED_PAGE_FAULT = 3 /* the host's, with no length; or a transfer that serves one */
};

/* Host time that is not the program's own. It may lie inside a call. */
struct tc_span_record {
    uint8_t type;
    uint8_t kind; /* enum tc_recorded_span */
    uint16_t reserved;
    uint32_t name;   /* text */
    uint32_t thread; /* overrules the chunk's. It may be one that makes no call, such as CUPTI's */
    uint32_t reserved2;
    int64_t start_ns, end_ns;
};

/* One end of an NVTX range. A range that is never closed lasts until the recording's end. */
struct tc_range_record {
    uint8_t type;
    uint8_t reserved[3];
    uint32_t name;   /* text; 0 in a pop or an end, and for a range with no message */
    uint32_t domain; /* text: the domain's name; 0 for the default one */
    uint32_t reserved2;
    int64_t time_ns;
    uint64_t id; /* of a start and its end */
};

/* NCCL's payload, given as a range of this thread began or ended. -1 is "not given". */
struct tc_collective_record {
    uint8_t type;
    uint8_t reserved[7];
    int64_t time_ns;       /* that of the range's record */
    uint64_t communicator; /* a hash that is the same on all its ranks; 0 before NCCL 2.25 */
    int64_t bytes;
    int32_t peer;             /* of a send or a receive */
    int32_t rank, rank_count; /* without a count the rank is a split's key, which orders members */
    uint32_t
        sequence; /* from 1 in the communicator, or for this peer and direction; 0 if unknown */
};

/* Looks at a thread, from first to last, that all saw the same. */
struct tc_sample_record {
    uint8_t type;
    uint8_t activity; /* enum tc_activity in trace.h */
    uint16_t count;
    uint32_t thread;              /* overrules the chunk's */
    uint32_t stack, holder_stack; /* 0 for none; the second is of the thread that held the GIL */
    int64_t start_ns, end_ns;
    uint32_t period_ns; /* between looks, on average */
};

struct tc_thread_record {
    uint8_t type;
    uint8_t by_user; /* 1 if named through NVTX, 0 if by the system */
    uint16_t reserved;
    uint32_t name; /* text */
    uint32_t thread;
};

/* These numbers are those of enum tc_stream_kind in trace.h. */
enum tc_recorded_stream {
    TC_RECORDED_LEGACY = 1,
    TC_RECORDED_BLOCKING = 2,
    TC_RECORDED_NON_BLOCKING = 3
};

/* A stream as CUPTI numbers it. A stream that operations name need not have one. */
struct tc_stream_record {
    uint8_t type;
    uint8_t kind; /* enum tc_recorded_stream; 0 if unknown */
    uint16_t context;
    uint32_t stream;
    uint32_t correlation; /* of the call that created it; or 0 */
};

struct tc_context_record {
    uint8_t type;
    uint8_t reserved;
    uint16_t context;
    uint32_t device;
    uint32_t legacy_stream; /* CUPTI's id of its legacy default stream */
};

struct tc_device_record {
    uint8_t type;
    uint8_t reserved;
    uint16_t multiprocessors; /* 0 if unknown */
    uint32_t name;            /* text */
    uint32_t device;
};

union tc_record {
    uint8_t type; /* enum tc_record_type */
    struct tc_call_record call;
    struct tc_op_record op;
    struct tc_span_record span;
    struct tc_range_record range;
    struct tc_thread_record thread;
    struct tc_stream_record stream;
    struct tc_context_record context;
    struct tc_device_record device;
    struct tc_collective_record collective;
    struct tc_sample_record sample;
};

/* ---- Blobs ---- */

enum tc_blob_type {
    TC_BLOB_STRING = 1,          /* any bytes, not terminated. One text may have several ids */
    TC_BLOB_CALL_NAME = 2,       /* likewise; a call's name without suffixes, for tc_role_of() */
    TC_BLOB_WARNING = 3,         /* likewise; a whole sentence. Its id is its code's text, or 0 */
    TC_BLOB_KERNEL_NAME = 4,     /* only in segments; empty. Its id is a text that names a kernel */
    TC_BLOB_FIRST_OF_STACKS = 16 /* 16 to 63 are defined in recording_stacks.h */
};

/* The payload follows, then zeros up to a multiple of 8. */
struct tc_blob {
    uint32_t type; /* enum tc_blob_type */
    uint32_t id;   /* each type has its own numbering */
    uint32_t size; /* of the payload */
    uint32_t reserved;
};

_Static_assert(sizeof(struct tc_recording_header) == 552, "the header's layout is fixed");
_Static_assert(sizeof(struct tc_chunk) == 32, "a chunk's layout is fixed");
_Static_assert(sizeof(union tc_record) == 48, "a record's layout is fixed");
_Static_assert(sizeof(struct tc_blob) == 16, "a blob's layout is fixed");

#endif
