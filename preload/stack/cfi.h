/*
 * How to get from a frame to its caller, from the module's .eh_frame. libunwind is of no use for
 * another thread's stack: it needs every register, and reads tables that a dlclose() may unmap.
 */
#ifndef TRACECP_PRELOAD_STACK_CFI_H
#define TRACECP_PRELOAD_STACK_CFI_H

#include <stdbool.h>
#include <stdint.h>

enum tc_frame_base {
    TC_BASE_NO_CODE,  /* the address is in no module's code */
    TC_BASE_UNKNOWN,  /* it has no rule that can be followed, or is the outermost function */
    TC_BASE_SP,       /* the caller's stack pointer is `size` above the stack pointer */
    TC_BASE_FP,       /* or above the frame pointer */
    TC_BASE_SAVED_SP, /* or is stored there, by a function that realigns its stack */
};

#define TC_REGISTER_LOST INT16_MIN /* it was saved where we cannot follow */

struct tc_frame_rule {
    uintptr_t function; /* its first address; 0 if unknown */
    int32_t size;
    /* Where these were saved, from the caller's stack pointer; 0 if still in their registers. */
    int16_t return_address, frame_pointer;
    uint8_t base;      /* enum tc_frame_base */
    bool is_installed; /* the module came with the system or a package */
};

/* For the sampler alone. Remembers its answers for as long as the generation is the same. */
struct tc_frame_rule tc_frame_rule_at(uintptr_t address, uint64_t generation);

#endif
