/* A wrapper for each function of the shared runtime in calls.def. They all have this one shape. */
#include "preload/calls/arguments.h"
#include "preload/calls/call.h"
#include "preload/calls/host_function.h"
#include "preload/calls/resolve.h"

/* For a program that has found a wrapper with dlsym(), and has no runtime at all. */
enum {
    ERROR_INSUFFICIENT_DRIVER = 35
};

/* A function with no argument is passed one that it ignores. */
#define WRAP(symbol, role, id, suffix, ...)                                                    \
    TC_EXPORT int symbol##suffix(TC_EACH(TC_DECLARE, TC_COMMA, __VA_ARGS__))                   \
    {                                                                                          \
        const enum tc_row_number number = TC_ROW_##symbol##suffix##_##id;                      \
        __typeof__(&symbol##suffix) real = tc_resolve(number, __builtin_return_address(0));    \
        if (!real)                                                                             \
            return ERROR_INSUFFICIENT_DRIVER;                                                  \
        struct tc_parameters_##symbol##_##id parameters = {                                    \
            TC_EACH(TC_PASS, TC_COMMA, __VA_ARGS__)};                                          \
        struct tc_arguments arguments = {0};                                                   \
        tc_read_##symbol##_##id(&parameters, &arguments);                                      \
        if (TC_ROLE_##role == TC_ROLE_LAUNCH && arguments.has_stream) {                        \
            struct tc_open_call *launch = tc_launch_enter(&tc_rows[number], arguments.stream); \
            int result = real(TC_EACH(TC_PASS, TC_COMMA, __VA_ARGS__));                        \
            if (launch)                                                                        \
                tc_launch_leave(launch, result);                                               \
            return result;                                                                     \
        }                                                                                      \
        struct tc_open_call *call = tc_call_enter(&tc_rows[number], &arguments, true);         \
        if (TC_ROLE_##role == TC_ROLE_HOST_FUNCTION && call)                                   \
            tc_time_host_function(call, &arguments);                                           \
        int result = real(TC_EACH(TC_PASS_MEMBER, TC_COMMA, __VA_ARGS__));                     \
        if (call)                                                                              \
            tc_call_leave(call, result);                                                       \
        return result;                                                                         \
    }

#define WRAP_RUNTIME WRAP
#define WRAP_WRAPPER WRAP
#define WRAP_CALLBACK(...)
#define WRAP_DRIVER(...)
#define WRAP_FORM(way, symbol, role, id, suffix, own_id, per_thread, ...) \
    WRAP_##way(symbol, role, id, suffix, __VA_ARGS__)

#define TC_CALL(...) TC_FORMS(WRAP_FORM, __VA_ARGS__)
#include "tracecp/calls.def"
