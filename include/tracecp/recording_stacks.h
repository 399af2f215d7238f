/* The blobs of a recording that describe stacks. See recording.h for the rest. */
#ifndef TRACECP_RECORDING_STACKS_H
#define TRACECP_RECORDING_STACKS_H

#include "tracecp/recording.h"

enum tc_stack_blob_type {
    TC_BLOB_MODULE = TC_BLOB_FIRST_OF_STACKS, /* tc_module_blob */
    TC_BLOB_STACK,                            /* frames, innermost first; calls refer to its id */
    TC_BLOB_PACKED_STACK /* only in segments: the same, as varints that index the segment's frames
                          */
};

#include "common/build_id.h"

/* One load of an executable or library, written when a stack first runs through it. */
struct tc_module_blob {
    uint64_t address; /* what the loader added to the addresses in the file */
    uint32_t path;    /* text */
    uint32_t build_id_size;
    uint8_t build_id[TC_BUILD_ID_SIZE]; /* a longer one is cut */
};

enum tc_recorded_frame_kind {
    TC_RECORDED_NATIVE = 1,
    TC_RECORDED_PYTHON = 2
};

/* Where Python frames follow native ones, they stand for the interpreter and all its callers. */
struct tc_recorded_frame {
    uint32_t kind; /* enum tc_recorded_frame_kind */
    union {
        uint32_t module; /* the id of a TC_BLOB_MODULE; 0 for code that lies in none */
        uint32_t line;
    };
    union {
        uint64_t offset; /* the return address less one, as the module's file numbers it */
        struct {
            uint32_t file, function; /* texts */
        } python;
    };
};

_Static_assert(sizeof(struct tc_module_blob) == 48, "a module's layout is fixed");
_Static_assert(sizeof(struct tc_recorded_frame) == 16, "a frame's layout is fixed");

#endif
