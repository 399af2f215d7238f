/* NVTX ranges, and runs of which only a part is to be traced. */
#include <cuda_profiler_api.h>
#include <glob.h>
#include <limits.h>
#include <nvtx3/nvToolsExt.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/programs/scenarios/scenarios.h"

static void nested_ranges(void)
{
    nvtxRangePushA("parent");
    host_work(10 * MS);
    nvtxRangePushA("child");
    host_work(10 * MS);
    nvtxRangePushA("grandchild");
    host_work(10 * MS);
    nvtxRangePop();
    host_work(10 * MS);
    nvtxRangePop();
    host_work(10 * MS);
    nvtxRangePop();
}

static void range_in_domain(void)
{
    nvtxDomainHandle_t domain = nvtxDomainCreateA("loader");
    nvtxEventAttributes_t attributes = {
        .version = NVTX_VERSION,
        .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
        .messageType = NVTX_MESSAGE_TYPE_REGISTERED,
        .message.registered = nvtxDomainRegisterStringA(domain, "decode"),
    };
    for (int i = 0; i < 3; i++) {
        nvtxDomainRangePushEx(domain, &attributes);
        host_work(5 * MS);
        nvtxDomainRangePop(domain);
    }
}

/* The name is given, and the first range opened, before CUDA starts. */
void nvtx_ranges(void)
{
    nvtxNameOsThreadA((uint32_t)syscall(SYS_gettid), "trainer");
    nvtxRangePushA("set-up");
    start_device(0);
    launch(WORK, MS, NULL);
    CHECK(cudaDeviceSynchronize());
    nvtxRangePop();

    nvtxRangeId_t request = nvtxRangeStartA("request");
    nested_ranges();
    nvtxRangePushA("reply");
    nvtxRangeEnd(request);
    launch(WORK, 30 * MS, NULL);
    CHECK(cudaDeviceSynchronize());
    nvtxRangePop();
    range_in_domain();

    launch(WORK, MS, NULL);
    CHECK(cudaDeviceSynchronize());
}

/* The three phases differ in their kernel and their number of steps. */
static void phase(enum kernel kernel, int steps)
{
    for (int step = 0; step < steps; step++) {
        launch(kernel, 4 * MS, NULL);
        CHECK(cudaDeviceSynchronize()); // site: phase
        host_work(5 * MS);
    }
}

static bool report_exists(void)
{
    char pattern[PATH_MAX];
    glob_t found;
    snprintf(pattern, sizeof pattern, "%s/*/report.json", getenv("TRACECP_OUTPUT"));
    bool exists = glob(pattern, 0, NULL, &found) == 0;
    globfree(&found);
    return exists;
}

/* Where a range ends, its report must come while the program is still running. */
static void await_report(void)
{
    if (!getenv("AWAIT_REPORT") || !getenv("TRACECP_OUTPUT"))
        return;
    for (int i = 0; i < 1000 && !report_exists(); i++)
        host_work(10 * MS);
    puts(report_exists() ? "report written" : "no report yet");
}

void marked_phases(void)
{
    start_device(0);
    phase(PRODUCE, 3);
    CHECK(cudaProfilerStart());
    nvtxRangePushA("steady");
    phase(WORK, 5);
    nvtxRangePop();
    CHECK(cudaProfilerStop());
    phase(CONSUME, 7);
    await_report();
}

static void sleep_until(unsigned long long moment)
{
    unsigned long long now = now_ns();
    host_work(moment > now ? moment - now : 0);
}

/* The phases start PHASE_SECONDS apart, however long CUDA takes to start. */
void timed_phases(void)
{
    const char *seconds = getenv("PHASE_SECONDS");
    unsigned long long period = (seconds ? strtoull(seconds, NULL, 10) : 1) * 1000 * MS;
    unsigned long long start = now_ns();
    start_device(0);
    phase(PRODUCE, 3);
    sleep_until(start + period);
    phase(WORK, 5);
    sleep_until(start + 2 * period);
    phase(CONSUME, 7);
    await_report();
}
