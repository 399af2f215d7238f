/*
 * CUPTI serves one client: its activity interface gives way to the next with no error, and a second
 * subscriber is refused. So we wrap the functions with which a client such as torch.profiler
 * begins, and step aside in time: our records are fetched, and it finds CUPTI as it expects to.
 * Our own calls bypass these.
 */
#include "preload/calls/resolve.h"
#include "preload/cupti/client.h"
#include "preload/recorder/thread.h"

enum {
    ERROR_NOT_INITIALIZED = 15
};

/* None has more than four arguments, and one that has fewer ignores the rest. */
typedef int cupti_function(uintptr_t, uintptr_t, uintptr_t, uintptr_t);

static cupti_function *prepare(const char *symbol, const void *caller, void (*make_way)(void))
{
    cupti_function *real = tc_resolve_symbol(symbol, caller);
    if (real && !tc_in_tracer) {
        tc_in_tracer = true;
        tc_run_sheltered(make_way);
        tc_in_tracer = false;
    }
    return real;
}

#define WRAP(symbol, make_way)                                                                 \
    TC_EXPORT int symbol(uintptr_t first, uintptr_t second, uintptr_t third, uintptr_t fourth) \
    {                                                                                          \
        cupti_function *real = prepare(#symbol, __builtin_return_address(0), make_way);        \
        return real ? real(first, second, third, fourth) : ERROR_NOT_INITIALIZED;              \
    }

WRAP(cuptiActivityRegisterCallbacks, tc_cupti_step_aside)
WRAP(cuptiActivityRegisterTimestampCallback, tc_cupti_step_aside)
WRAP(cuptiActivityEnable, tc_cupti_step_aside)
WRAP(cuptiSetThreadIdType, tc_cupti_step_aside)
WRAP(cuptiSubscribe, tc_cupti_unsubscribe)
WRAP(cuptiSubscribe_v2, tc_cupti_unsubscribe)
