/* Who is calling. The rules bind the tracer, not other clients such as torch.profiler. */
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>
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

static bool is_system_file(const char *path)
{
    return strstr(path, "libc.so") || strstr(path, "libcupti.so") || strstr(path, "libcuda.so");
}

static bool is_tracers_file(const char *path)
{
    const char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;
    if (!strstr(name, ".so"))
        return false;
    /* A handler that ends in a tail call seems to call from whoever ran it. */
    if (is_system_file(name))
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

enum verdict {
    GO_ON,
    FOUND,
    GIVE_UP
};

struct search {
    enum verdict (*judge)(const Dl_info *frame);
    enum verdict verdict;
};

static _Unwind_Reason_Code visit(struct _Unwind_Context *frame, void *argument)
{
    struct search *search = argument;
    Dl_info info;
    if (dladdr((void *)(_Unwind_GetIP(frame) - 1), &info)) // NOLINT(performance-no-int-to-ptr)
        search->verdict = search->judge(&info);
    return search->verdict == GO_ON ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static bool stack_has(enum verdict (*judge)(const Dl_info *frame))
{
    struct search search = {judge, GO_ON};
    _Unwind_Backtrace(visit, &search);
    return search.verdict == FOUND;
}

static enum verdict in_loader(const Dl_info *frame)
{
    return (uintptr_t)frame->dli_fbase == getauxval(AT_BASE) ? FOUND : GO_ON;
}

static enum verdict in_exit(const Dl_info *frame)
{
    return frame->dli_sname && strcmp(frame->dli_sname, "exit") == 0 ? FOUND : GO_ON;
}

static enum verdict in_interposer(const Dl_info *frame)
{
    if (strstr(frame->dli_fname, "libcupti.so"))
        return GO_ON;
    if (!is_tracers_file(frame->dli_fname))
        return GIVE_UP;
    return frame->dli_sname && strncmp(frame->dli_sname, "cupti", 5) == 0 ? FOUND : GO_ON;
}

bool sim_called_by_loader(void)
{
    return stack_has(in_loader);
}

bool sim_called_by_exit(void)
{
    return stack_has(in_exit);
}

bool sim_called_for_another_client(void)
{
    return stack_has(in_interposer);
}

/* glibc keeps the owner in the mutex. This reads memory that other threads are writing. */
__attribute__((no_sanitize("thread", "address"))) static bool has_held_mutex(uintptr_t start,
                                                                             uintptr_t end)
{
    pid_t self = sim_system_thread();
    for (uintptr_t at = (start + 7) & ~7UL; at + sizeof(pthread_mutex_t) <= end; at += 8) {
        const struct __pthread_mutex_s *m = (void *)at; // NOLINT(performance-no-int-to-ptr)
        if (m->__owner == self && (m->__lock == 1 || m->__lock == 2) && m->__nusers - 1 < 16 &&
            m->__count < 16 && (m->__kind & 0x7c) == 0 && !m->__list.__prev && !m->__list.__next)
            return true;
    }
    return false;
}

/* Not by dl_iterate_phdr(): a child that was forked meanwhile would inherit the loader's lock. */
bool sim_holds_static_mutex(void *caller)
{
    Dl_info info;
    struct link_map *module;
    if (!dladdr1(caller, &info, (void **)&module, RTLD_DL_LINKMAP) ||
        is_system_file(info.dli_fname))
        return false;
    const ElfW(Ehdr) *header = info.dli_fbase;
    const ElfW(Phdr) *segments = (const void *)((const char *)header + header->e_phoff);
    for (const ElfW(Phdr) *s = segments; s < segments + header->e_phnum; s++) {
        uintptr_t start = module->l_addr + s->p_vaddr;
        if (s->p_type == PT_LOAD && s->p_flags & PF_W && has_held_mutex(start, start + s->p_memsz))
            return true;
    }
    return false;
}
