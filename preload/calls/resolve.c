#include "preload/calls/resolve.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>

#include "common/array.h"
#include "preload/recorder/thread.h"
#include "preload/stack/modules.h"
#include "preload/system/loaded.h"

TC_THREAD_LOCAL struct tc_caller *tc_last_caller;

static struct tc_caller *callers;

/* The loader prefers the global scope to the caller's own libraries, if the versions agree. */
static bool global_has_same_version(void *caller, const char *symbol)
{
    static const char *const versions[] = {"libcudart.so.11.0", "libcudart.so.12",
                                           "libcudart.so.13",   "libcupti.so.11.8",
                                           "libcupti.so.12",    "libcupti.so.13"};
    for (size_t i = 0; i < TC_LENGTH(versions); i++) {
        if (dlvsym(caller, symbol, versions[i]))
            return dlvsym(RTLD_NEXT, symbol, versions[i]) != NULL;
    }
    return false;
}

static void *find_for_caller(const char *symbol, const void *address)
{
    Dl_info info;
    struct link_map *map = NULL;
    if (!dladdr1(address, &info, (void **)&map, RTLD_DL_LINKMAP) || !map->l_name[0])
        return NULL;
    void *caller = dlopen(map->l_name, RTLD_LAZY | RTLD_NOLOAD);
    if (!caller)
        return NULL;
    void *function = dlsym(caller, symbol);
    if (function && global_has_same_version(caller, symbol))
        function = NULL;
    function = tc_keep_loaded(function);
    dlclose(caller);
    return function;
}

void *tc_resolve_symbol(const char *symbol, const void *address)
{
    /* The loader allocates, and a replaced malloc may call CUDA. */
    if (tc_in_tracer)
        return dlsym(RTLD_NEXT, symbol);
    tc_in_tracer = true;
    int saved_errno = errno;
    void *function = find_for_caller(symbol, address);
    if (!function)
        function = tc_keep_loaded(dlsym(RTLD_NEXT, symbol));
    /* After a tail call, the return address is in an object that knows nothing of CUDA. */
    if (!function)
        function = tc_find_loaded(symbol, "libcu");
    if (!function)
        function = tc_find_loaded(symbol, "");
    dlerror();
    errno = saved_errno;
    tc_in_tracer = false;
    return function;
}

static struct tc_caller *add_caller(const void *address)
{
    int saved_errno = errno;
    struct tc_caller *caller = tc_map_zeroed(sizeof *caller);
    errno = saved_errno;
    if (!caller)
        return NULL;
    struct tc_address_range module = tc_module_around(address);
    caller->is_generated = !module.end;
    caller->start = module.end ? module.start : (uintptr_t)address & ~(uintptr_t)0xfff;
    caller->size = module.end ? module.end - module.start : 0x1000;
    do
        caller->next = TC_LOAD(callers);
    while (!TC_COMPARE_AND_SWAP(callers, caller->next, caller));
    return caller;
}

void *tc_resolve_slowly(enum tc_row_number number, const void *address)
{
    struct tc_caller *caller = TC_LOAD(callers);
    while (caller && (uintptr_t)address - caller->start >= TC_LOAD(caller->size))
        caller = caller->next;
    if (!caller)
        caller = add_caller(address);
    tc_last_caller = caller;
    void *function = caller ? TC_LOAD(caller->functions[number]) : NULL;
    if (function)
        return function;
    function = tc_resolve_symbol(tc_rows[number].symbol, address);
    if (caller && !tc_in_tracer)
        TC_STORE(caller->functions[number], function);
    return function;
}

/* The next library may get the same addresses, and have another runtime. */
TC_EXPORT int dlclose(void *handle)
{
    static __typeof__(&dlclose) real;
    if (!TC_LOAD(real))
        TC_STORE(real, dlsym(RTLD_NEXT, "dlclose"));
    int result = TC_LOAD(real)(handle);
    for (struct tc_caller *caller = TC_LOAD(callers); caller; caller = caller->next) {
        if (TC_LOAD(caller->size) && !caller->is_generated &&
            !tc_module_around((void *)caller->start).end) // NOLINT(performance-no-int-to-ptr)
            TC_STORE(caller->size, 0);
    }
    return result;
}
