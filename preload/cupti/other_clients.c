/*
 * CUPTI's activity interface serves one client, and gives way to the next with no error. So we
 * wrap the functions with which a client such as torch.profiler begins, and step aside in time:
 * our records are fetched, and it finds CUPTI as it expects to. Our own calls bypass these.
 */
#include <errno.h>

#include "preload/cupti/client.h"
#include "preload/resolve.h"
#include "preload/thread.h"

enum {
    ERROR_NOT_INITIALIZED = 15
};

static int forward(const char *symbol, const void *caller, uintptr_t first, uintptr_t second)
{
    int (*real)(uintptr_t, uintptr_t) = tc_resolve_symbol(symbol, caller);
    if (!real)
        return ERROR_NOT_INITIALIZED;
    if (!tc_busy) {
        tc_busy = true;
        tc_run_sheltered(tc_cupti_step_aside);
        tc_busy = false;
    }
    return real(first, second);
}

/* None has more than two arguments, and one that has fewer ignores the rest. */
#define WRAP(symbol)                                                         \
    TC_EXPORT int symbol(uintptr_t first, uintptr_t second)                  \
    {                                                                        \
        return forward(#symbol, __builtin_return_address(0), first, second); \
    }

WRAP(cuptiActivityRegisterCallbacks)
WRAP(cuptiActivityRegisterTimestampCallback)
WRAP(cuptiActivityEnable)
WRAP(cuptiSetThreadIdType)
