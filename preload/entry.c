/* The ways in, other than the wrappers: loading, the CUDA driver's start, and endings that skip
 * exit(). */
#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "preload/calls/callbacks.h"
#include "preload/recorder/recorder.h"
#include "preload/session/exit.h"
#include "preload/session/session.h"
#include "preload/system/settings.h"

typedef int setenv_call(const char *name, const char *value, int replace);
typedef void exit_call(int status);

static exit_call *next_exit, *next_quick_exit;

/* Loads nothing: most processes that inherit LD_PRELOAD never use CUDA. */
__attribute__((constructor)) static void announce(void)
{
    static char path[PATH_MAX];
    int saved_errno = errno;
    tc_settings();

    /* Looked up now, since a signal handler or a child of vfork() must not. */
    next_exit = (exit_call *)dlsym(RTLD_NEXT, "_exit");
    next_quick_exit = (exit_call *)dlsym(RTLD_NEXT, "quick_exit");
    /* bash has a setenv() of its own, which must not run before its main(). */
    setenv_call *set = (setenv_call *)dlsym(RTLD_NEXT, "setenv");
    Dl_info self;
    if (set && dladdr(path, &self) &&
        (self.dli_fname[0] == '/' || realpath(self.dli_fname, path))) {
        const char *absolute = path[0] ? path : self.dli_fname;
        set("CUDA_INJECTION64_PATH", absolute, 0);
        set("NVTX_INJECTION64_PATH", absolute, 0);
    }
    errno = saved_errno;
}

/* The driver calls this as it starts, which is how a static runtime is caught. */
TC_EXPORT int InitializeInjection(void)
{
    int64_t start_ns = tc_now();
    if (tc_session_state() == TC_SESSION_IDLE) {
        tc_session_inject(&tc_call_hooks);
        tc_callbacks_note_injection(start_ns);
    }
    return 1;
}

/* How the workers of Python's multiprocessing end. */
TC_EXPORT void _exit(int status) // NOLINT(bugprone-reserved-identifier)
{
    tc_seal_for_exit(status);
    if (next_exit)
        next_exit(status);
    for (;;)
        syscall(SYS_exit_group, status);
}

TC_EXPORT void _Exit(int status) // NOLINT(bugprone-reserved-identifier)
{
    _exit(status);
}

/* libc's own ends with an inner _exit(), which does not reach ours. */
TC_EXPORT void quick_exit(int status)
{
    tc_seal_for_exit(status);
    (next_quick_exit ? next_quick_exit : (exit_call *)dlsym(RTLD_NEXT, "quick_exit"))(status);
    _exit(status);
}
