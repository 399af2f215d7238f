/* What to do about a finding, and the experiment that would confirm its gain. */
#include <string.h>

#include "analyzer/findings/findings.h"
#include "analyzer/location/text.h"
#include "common/format.h"

struct remedy {
    const char *in_cuda, *in_pytorch;
    const char *experiment;
};

static const struct remedy readback = {
    "Keep the value on the device, or read it only every Nth time, or copy it with cudaMemcpyAsync "
    "into pinned memory and use it one iteration late.",
    "Keep the value on the device: accumulate it in a tensor (total += loss.detach()) and read it "
    "every N steps; use torch.where instead of branching on it.",
    "replace the value with a constant"};
static const struct remedy shape_readback = {
    NULL,
    "The host needs a size or an index that is computed on the device. Keep shapes fixed: use "
    "torch.where, masked_fill or index_select instead of a boolean mask, nonzero or a "
    "0-dimensional index.",
    "reuse the first step's result"};
static const struct remedy download = {
    "Copy with cudaMemcpyAsync into pinned memory (cudaMallocHost), and wait on an event only "
    "where the data is used.",
    "Keep the tensor on the device, or copy it with non_blocking=True into pinned memory and wait "
    "on an event only where the data is used.",
    "skip the copy"};
static const struct remedy upload = {
    "Copy with cudaMemcpyAsync from pinned memory (cudaMallocHost) and do not wait after it: the "
    "stream keeps the order.",
    "Create the tensor on the device, or pin it (pin_memory=True) and copy it with "
    "non_blocking=True.",
    "reuse the first upload"};
static const struct remedy any_copy = {
    "Copy with cudaMemcpyAsync and pinned memory (cudaMallocHost), and wait only where the host "
    "uses the data.",
    "Keep the tensor on the device, or copy it with non_blocking=True and pinned memory, and wait "
    "only where the host uses the data.",
    "skip the copy"};
static const struct remedy pageable = {
    "This Async copy blocks because its host memory is pageable. Allocate that with "
    "cudaMallocHost, or pin it with cudaHostRegister.",
    "non_blocking=True has no effect on pageable memory. Pin the host tensor (pin_memory=True, or "
    ".pin_memory()).",
    "pin that one buffer"};
static const struct remedy explicit_sync = {
    "Remove the sync: work on one stream is already in order. Order streams with "
    "cudaStreamWaitEvent, and wait only where the host uses a result.",
    "Remove the synchronize(): work on one stream is already in order. Order streams with "
    "wait_stream, and time with torch.cuda.Event.",
    "comment it out"};
static const struct remedy free_memory = {
    "Freeing waits for the whole device. Allocate once and reuse the buffer, or use "
    "cudaMallocAsync and cudaFreeAsync.",
    "Freeing waits for the whole device. Do not call torch.cuda.empty_cache() in the loop; if "
    "memory is short, set PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True.",
    "move the free after the loop"};
static const struct remedy blocking_launch = {
    "Every launch waits for its kernel, as under CUDA_LAUNCH_BLOCKING=1. Unset that variable.",
    NULL, "unset it"};
static const struct remedy pinned_memset = {
    "A memset of pinned memory blocks the host. Use the Async form.", NULL, "skip the memset"};
static const struct remedy polling = {
    "The loop of queries is a sync. Submit the next work before polling, or order it on the device "
    "with cudaStreamWaitEvent or cudaLaunchHostFunc.",
    NULL, "skip the loop"};

static const struct remedy thrust_algorithm = {
    "Thrust waits for each algorithm, and for each temporary buffer that it frees. Use "
    "thrust::cuda::par_nosync with a caching allocator, or CUB (cub::DeviceReduce), which leaves "
    "the result on the device.",
    NULL, "skip the call"};

static bool depends_on_shape(const char *operation)
{
    static const char *const words[] = {"nonzero", "index", "mask", "unique", "repeat_interleave"};

    for (size_t i = 0; operation && !strstr(operation, "is_nonzero") && i < TC_LENGTH(words); i++)
        if (strstr(operation, words[i]))
            return true;
    return false;
}

static const struct remedy *remedy_for(const struct tc_finding *finding)
{
    if (finding->kind != TC_BLOCKING_COPY && tc_starts_with(finding->operation, "thrust::") &&
        !tc_contains(finding->operation, "device_"))
        return &thrust_algorithm;
    switch (finding->kind) {
    case TC_SCALAR_READBACK:
        return finding->in_pytorch && depends_on_shape(finding->operation) ? &shape_readback
                                                                           : &readback;
    case TC_BLOCKING_COPY:
        if (finding->direction == TC_DEVICE_TO_HOST)
            return &download;
        return finding->direction == TC_HOST_TO_DEVICE ? &upload : &any_copy;
    case TC_PAGEABLE_COPY:
        return &pageable;
    case TC_EXPLICIT_SYNC:
        return &explicit_sync;
    case TC_POLLING:
        return &polling;
    default:
        if (finding->role == TC_ROLE_LAUNCH)
            return &blocking_launch;
        return finding->role == TC_ROLE_MEMSET ? &pinned_memset : &free_memory;
    }
}

/* Many small copies from an idle device: what costs is their number, not the waiting. */
static bool should_batch(const struct tc_report *report, const struct tc_finding *finding)
{
    return tc_finding_is_copy(finding->kind) && finding->count >= TC_FEWEST_TO_BATCH &&
           finding->idle_count * 3 > finding->count * 2 &&
           report->evidence != TC_EVIDENCE_HOST_ONLY &&
           finding->blocked_ns / finding->count < TC_LONGEST_TO_BATCH_NS;
}

static const char *batch_remedy(const struct tc_report *report, const struct tc_finding *finding)
{
    bool is_between_kernels = finding->count <= report->counts.kernels;
    const char *how = finding->in_pytorch ? " (of the whole tensor, or after torch.stack)" : "";
    const char *saved =
        finding->enclosing_ns == TC_UNKNOWN
            ? ""
            : tc_pool_format(report->pool, " That also saves most of the %s spent in %s.",
                             tc_duration(finding->enclosing_ns).text, finding->operation);

    return tc_pool_format(report->pool,
                          "%s of the calls found the device idle, so the cost is in their number: "
                          "batch them into one copy%s%s.%s",
                          tc_percent(finding->idle_count, finding->count).text, how,
                          is_between_kernels ? ", or make one only every Nth iteration" : "",
                          saved);
}

static bool precedes_host_work(const struct tc_report *report, const struct tc_finding *finding)
{
    return TC_MIN(finding->blocked_ns, report->window_ns - finding->worst_end_ns) >
           tc_report_net_ns(report) / 10 + TC_MS;
}

static void advise(const struct tc_report *report, struct tc_finding *finding)
{
    const struct remedy *remedy = remedy_for(finding);

    if (finding->unfinished) {
        finding->remedy = "This call had not returned when the recording ended. If the program "
                          "hung, look at the work submitted before it.";
        finding->experiment = "To confirm which, run with CUDA_LAUNCH_BLOCKING=1.";
    } else if (finding->final_count == finding->count && precedes_host_work(report, finding)) {
        finding->remedy = tc_pool_format(
            report->pool,
            "No more device work follows this wait, but %s of host time does. Move whatever of "
            "that does not need the result in front of the wait.",
            tc_duration(report->window_ns - finding->worst_end_ns).text);
        finding->experiment = "To confirm, move the wait to the end and compare run times.";
    } else if (finding->final_count == finding->count) {
        finding->remedy =
            "Nothing to fix: no more work follows this wait, so it only collects the result.";
        finding->experiment = "To confirm, remove it: the device finishes no sooner.";
    } else if (should_batch(report, finding)) {
        finding->remedy = batch_remedy(report, finding);
        finding->experiment = "To confirm, make a tenth of the calls and compare run times.";
    } else {
        finding->remedy =
            finding->in_pytorch && remedy->in_pytorch ? remedy->in_pytorch : remedy->in_cuda;
        finding->experiment = tc_pool_format(report->pool, "To confirm, %s and compare run times.",
                                             remedy->experiment);
    }
}

void tc_advise(struct tc_report *report)
{
    for (uint32_t i = 0; i < report->findings.count; i++)
        advise(report, &report->findings.at[i]);
}
