/* The ways in, other than the wrappers: loading, and the CUDA driver's start. */
#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>

#include "preload/calls/callbacks.h"
#include "preload/recorder/recorder.h"
#include "preload/session/session.h"
#include "preload/system/settings.h"

typedef int setenv_call(const char *name, const char *value, int replace);

/* Loads nothing: most processes that inherit LD_PRELOAD never use CUDA. */
__attribute__((constructor)) static void announce(void)
{
    static char path[PATH_MAX];
    int saved_errno = errno;
    tc_settings();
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
        tc_session_inject();
        tc_callbacks_note_injection(start_ns);
    }
    return 1;
}
