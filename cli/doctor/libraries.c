/* The libraries that the preloaded object opens, looked for by its own code. */
#include <dlfcn.h>
#include <stdlib.h>

#include "cli/doctor/checks.h"
#include "cli/doctor/driver.h"
#include "common/array.h"
#include "common/cupti/defects.h"
#include "common/cupti/find.h"
#include "common/private_library.h"

static enum tc_health check_defects(uint32_t version)
{
    enum tc_health health = TC_HEALTHY;

    for (enum tc_cupti_defect defect = 0; defect < TC_DEFECT_COUNT; defect++) {
        const struct tc_cupti_defect_row *row = &tc_cupti_defects[defect];

        if (tc_cupti_has_defect(version, defect) && !row->is_handled)
            health =
                tc_diagnose(TC_IMPAIRED, "CUPTI defect", row->answer, "this CUPTI %s", row->fault);
    }
    return health;
}

static enum tc_health check_device_support(const struct tc_cupti_library *cupti)
{
    struct tc_driver driver;
    struct tc_error error;
    int count = 0;

    if (!cupti->call.DeviceSupported || !tc_driver_open(&driver, &error) || driver.cuInit(0) != 0)
        return TC_HEALTHY;
    driver.cuDeviceGetCount(&count);
    for (int ordinal = 0, device, is_supported; ordinal < count; ordinal++)
        if (driver.cuDeviceGet(&device, ordinal) == 0 &&
            cupti->call.DeviceSupported(device, &is_supported) == TC_CUPTI_SUCCESS && !is_supported)
            return tc_diagnose(
                TC_IMPAIRED, "CUPTI support",
                "Set TRACECP_CUPTI to one as new as the GPU; before Turing, to that of CUDA 12.",
                "this CUPTI does not support device %d", ordinal);
    return TC_HEALTHY;
}

enum tc_health tc_check_cupti(void)
{
    static struct tc_cupti_library cupti;

    /* The search prefers a CUPTI that suits the loaded driver. */
    dlopen(TC_DRIVER_SONAME, RTLD_LAZY | RTLD_LOCAL);
    if (tc_find_cupti(getenv("TRACECP_CUPTI"), &cupti)) {
        tc_diagnose(TC_HEALTHY, "CUPTI", NULL, "version %u, %s", cupti.version, cupti.path);
        enum tc_health defects = check_defects(cupti.version),
                       support = check_device_support(&cupti);
        return TC_MAX(defects, support);
    }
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
