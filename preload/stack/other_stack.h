/* Unwinds another thread's native stack, from as few registers as are known. For the sampler. */
#ifndef TRACECP_PRELOAD_STACK_OTHER_STACK_H
#define TRACECP_PRELOAD_STACK_OTHER_STACK_H

#include "preload/stack/stack.h"

struct tc_registers {
    uintptr_t pc, sp;
    uintptr_t fp, link; /* 0 if unknown */
};

/* Fills in the native part, as far as it is needed under the Python part that is there. */
void tc_unwind_other(struct tc_raw_stack *stack, struct tc_registers registers,
                     tc_memory_reader *read);

#endif
