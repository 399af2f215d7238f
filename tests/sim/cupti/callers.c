/* Who is calling. The rules bind the tracer, not other clients such as torch.profiler. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unwind.h>

#include "tests/sim/cupti/internal.h"

static char *preloaded, *injected;

__attribute__((constructor)) static void remember_environment(void)
{
    const char *preload = getenv("LD_PRELOAD");
    const char *injection = getenv("CUDA_INJECTION64_PATH");
    preloaded = sim_copy_text(preload ? preload : "");
    injected = sim_copy_text(injection ? injection : "");
}

static bool is_tracers_file(const char *path)
{
    const char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;
    if (!strstr(name, ".so"))
        return false;
    /* A handler that ends in a tail call seems to call from whoever ran it. */
    if (strstr(name, "libc.so") || strstr(name, "libcupti.so") || strstr(name, "libcuda.so"))
        return *preloaded || *injected;
    return strstr(preloaded, name) || strstr(injected, name);
}

bool sim_is_tracer(void *address)
{
    static _Thread_local void *last_address;
    static _Thread_local bool last_answer;
    Dl_info info;
    if (address != last_address) {
        last_address = address;
        last_answer = dladdr(address, &info) && is_tracers_file(info.dli_fname);
    }
    return last_answer;
}

struct search {
    bool (*matches)(const Dl_info *frame);
    bool found;
};

static _Unwind_Reason_Code visit(struct _Unwind_Context *frame, void *argument)
{
    struct search *search = argument;
    Dl_info info;
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    search->found = dladdr((void *)(_Unwind_GetIP(frame) - 1), &info) && search->matches(&info);
    return search->found ? _URC_END_OF_STACK : _URC_NO_REASON;
}

static bool stack_has(bool (*matches)(const Dl_info *frame))
{
    struct search search = {matches, false};
    _Unwind_Backtrace(visit, &search);
    return search.found;
}

static bool in_loader(const Dl_info *frame)
{
    return (uintptr_t)frame->dli_fbase == getauxval(AT_BASE);
}

static bool in_exit(const Dl_info *frame)
{
    return frame->dli_sname && strcmp(frame->dli_sname, "exit") == 0;
}

bool sim_called_by_loader(void)
{
    return stack_has(in_loader);
}

bool sim_called_by_exit(void)
{
    return stack_has(in_exit);
}
