#include "analyzer/findings/remedies.h"

#include "analyzer/location/text.h"

#define KEEP_VALUE "Keep the value on the device, or read it only every Nth time"
#define ACCUMULATE                                                                               \
    "Keep the value on the device: accumulate it in a tensor (total += loss.detach()) and read " \
    "it "                                                                                        \
    "every N steps; use torch.where instead of branching on it."
#define UNSET_BLOCKING \
    "Every launch waits for its kernel, as under CUDA_LAUNCH_BLOCKING=1. Unset that variable."
#define CLEAR_ON_HOST "A memset of pinned memory blocks the host. Clear it with host code instead."

static const struct tc_remedy readback = {
    KEEP_VALUE
    ", or copy it with cudaMemcpyAsync into pinned memory and use it one iteration late.",
    ACCUMULATE, KEEP_VALUE ".", "replace the value with a constant"};
static const struct tc_remedy pinned_readback = {
    KEEP_VALUE ", or copy it with cudaMemcpyAsync and use it one iteration late.", ACCUMULATE,
    KEEP_VALUE ".", "replace the value with a constant"};
static const struct tc_remedy shape_readback = {
    NULL,
    "The host needs a size or an index that is computed on the device. Keep shapes fixed: use "
    "torch.where, masked_fill or index_select instead of a boolean mask, nonzero or a "
    "0-dimensional index.",
    NULL, "reuse the first step's result"};
static const struct tc_remedy download = {
    "Copy with cudaMemcpyAsync into pinned memory (cudaMallocHost), and wait on an event only "
    "where the data is used.",
    "Keep the tensor on the device, or copy it with non_blocking=True into pinned memory and wait "
    "on an event only where the data is used.",
    "Keep the data on the device, or copy it asynchronously into pinned memory and wait only where "
    "it is used.",
    "skip the copy"};
static const struct tc_remedy upload = {
    "Copy with cudaMemcpyAsync from pinned memory (cudaMallocHost) and do not wait after it: the "
    "stream keeps the order.",
    "Create the tensor on the device, or pin it (pin_memory=True) and copy it with "
    "non_blocking=True.",
    "Create the data on the device, or copy it asynchronously from pinned memory.",
    "reuse the first upload"};
static const struct tc_remedy pinned_upload = {
    "The memory is pinned already. Copy with cudaMemcpyAsync and do not wait after it: the stream "
    "keeps the order.",
    "The tensor is pinned already. Copy it with non_blocking=True, and do not wait after it.",
    "The memory is pinned already. Copy it asynchronously, and do not wait after it.",
    "reuse the first upload"};
static const struct tc_remedy any_copy = {
    "Copy with cudaMemcpyAsync and pinned memory (cudaMallocHost), and wait only where the host "
    "uses the data.",
    "Keep the tensor on the device, or copy it with non_blocking=True and pinned memory, and wait "
    "only where the host uses the data.",
    "Copy asynchronously, with pinned memory, and wait only where the host uses the data.",
    "skip the copy"};
static const struct tc_remedy copy_with_nothing_to_pin = {
    "Copy with cudaMemcpyAsync, and wait on an event only where the host uses the data.",
    "Keep the tensor on the device, or copy it with non_blocking=True and wait on an event only "
    "where the host uses the data.",
    "Copy asynchronously, and wait only where the host uses the data.", "skip the copy"};
static const struct tc_remedy pageable = {
    "This Async copy blocks because its host memory is pageable. Allocate that with "
    "cudaMallocHost, or pin it with cudaHostRegister.",
    "non_blocking=True has no effect on pageable memory. Pin the host tensor (pin_memory=True, or "
    ".pin_memory()).",
    "This asynchronous copy blocks because its host memory is pageable. Use a pinned array.",
    "pin that one buffer"};
static const struct tc_remedy explicit_sync = {
    "Remove the sync: work on one stream is already in order. Order streams with "
    "cudaStreamWaitEvent, and wait only where the host uses a result.",
    "Remove the synchronize(): work on one stream is already in order. Order streams with "
    "wait_stream, and time with torch.cuda.Event.",
    "Remove the sync: work on one stream is already in order. Order streams with events, and wait "
    "only where the host uses a result.",
    "comment it out"};
static const struct tc_remedy free_memory = {
    "Freeing waits for the whole device. Allocate once and reuse the buffer, or use "
    "cudaMallocAsync and cudaFreeAsync.",
    "Freeing waits for the whole device. Do not call torch.cuda.empty_cache() in the loop; if "
    "memory is short, set PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True.",
    "Freeing waits for the whole device. Allocate once and reuse the array.",
    "move the free after the loop"};
static const struct tc_remedy blocking_launch = {UNSET_BLOCKING, UNSET_BLOCKING, UNSET_BLOCKING,
                                                 "unset it"};
static const struct tc_remedy pinned_memset = {
    "A memset of pinned memory blocks the host. Use the Async form.", CLEAR_ON_HOST, CLEAR_ON_HOST,
    "skip the memset"};
static const struct tc_remedy polling = {
    "The loop of queries is a sync. Submit the next work before polling, or order it on the device "
    "with cudaStreamWaitEvent or cudaLaunchHostFunc.",
    "The loop of queries is a sync. Submit the next work before polling, or order it on the device "
    "with wait_event or wait_stream.",
    "The loop of queries is a sync. Submit the next work before polling, or have its stream wait "
    "for the event.",
    "skip the loop"};

bool tc_depends_on_shape(const struct tc_finding *finding)
{
    static const char *const words[] = {"nonzero", "index", "mask", "unique", "repeat_interleave"};

    if (finding->kind != TC_SCALAR_READBACK || !finding->in_pytorch ||
        tc_contains(finding->operation, "is_nonzero"))
        return false;
    for (size_t i = 0; i < TC_LENGTH(words); i++)
        if (tc_contains(finding->operation, words[i]))
            return true;
    return false;
}

static const struct tc_remedy *copy_remedy(const struct tc_finding *finding)
{
    if (finding->direction == TC_HOST_TO_DEVICE)
        return finding->pinned ? &pinned_upload : &upload;
    if (finding->pinned || finding->direction == TC_DEVICE_TO_DEVICE)
        return &copy_with_nothing_to_pin;
    return finding->direction == TC_DEVICE_TO_HOST ? &download : &any_copy;
}

const struct tc_remedy *tc_remedy_for(const struct tc_finding *finding)
{
    switch (finding->kind) {
    case TC_SCALAR_READBACK:
        if (tc_depends_on_shape(finding))
            return &shape_readback;
        return finding->pinned ? &pinned_readback : &readback;
    case TC_BLOCKING_COPY:
        return copy_remedy(finding);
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
