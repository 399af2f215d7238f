/* The libraries that the preloaded object opens, looked for by its own code. */
#include <dlfcn.h>
#include <stdlib.h>

#include "cli/doctor/checks.h"
#include "cli/doctor/driver.h"
#include "common/array.h"
#include "common/cupti/find.h"
#include "common/private_library.h"

enum tc_health tc_check_cupti(void)
{
    static struct tc_cupti_library cupti;

    /* The search prefers a CUPTI that suits the loaded driver. */
    dlopen(TC_DRIVER_SONAME, RTLD_LAZY | RTLD_LOCAL);
    if (tc_find_cupti(getenv("TRACECP_CUPTI"), &cupti))
        return tc_diagnose(TC_HEALTHY, "CUPTI", NULL, "version %u, %s", cupti.version, cupti.path);
    return tc_diagnose(TC_IMPAIRED, "CUPTI",
                       "Without it no GPU work is seen, unless the program loads its own, as "
                       "PyTorch does. Install the CUDA Toolkit's cuda-cupti package or pip's "
                       "nvidia-cuda-cupti, or set TRACECP_CUPTI to the file.",
                       "none was found; looked in %s", cupti.searched);
}

static enum tc_health check_library(const char *topic, const char *soname, const char *advice)
{
    void *library = tc_open_private_library(soname);

    if (!library)
        return tc_diagnose(TC_IMPAIRED, topic, advice, "%s was not found", soname);
    return tc_diagnose(TC_HEALTHY, topic, NULL, "%s", tc_path_of_library(library));
}

enum tc_health tc_check_stack_libraries(void)
{
    enum tc_health unwinder = check_library("libunwind", "libunwind.so.8",
                                            "Findings need it for their stacks: install libunwind8 "
                                            "(Fedora: libunwind).");
    enum tc_health symbols =
        check_library("libdw", "libdw.so.1",
                      "Findings need it for their source lines: install libdw1 "
                      "(Fedora: elfutils-libs).");

    return TC_MAX(unwinder, symbols);
}
