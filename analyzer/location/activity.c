#include "analyzer/location/activity.h"

#include "analyzer/location/text.h"
#include "common/array.h"

#define IS(what)                       \
    {                                  \
        .activity = TC_ACTIVITY_##what \
    }
#define IN(what)                 \
    {                            \
        .phase = TC_PHASE_##what \
    }

/* A frame matches if it has each part that is given. The first match decides. */
static const struct {
    const char *file, *function, *module;
    struct tc_frame_signs signs;
} rules[] = {
    {"<frozen importlib._bootstrap", .signs = IS(IMPORTING)},
    {NULL, "dlopen", "/libc", IS(IMPORTING)},
    {NULL, "dlopen", "/libdl", IS(IMPORTING)},

    {"torch/_dynamo/convert_frame.py", .signs = IS(COMPILING)},
    {"torch/_inductor/compile_fx.py", .signs = IS(COMPILING)},
    {"torch/_inductor/async_compile.py", .signs = IS(COMPILING)},
    {"torch/_inductor/runtime/benchmarking.py", .signs = IS(COMPILING)},
    {"triton/runtime/autotuner.py", "_bench", .signs = IS(COMPILING)},
    {.function = "xla::gpu::GpuProfiler", .signs = IS(COMPILING)},
    {"torch/utils/cpp_extension.py", .signs = IS(COMPILING)},
    {"triton/compiler/compiler.py", "compile", .signs = IS(COMPILING)},
    {"triton/runtime/build.py", .signs = IS(COMPILING)},
    {"numba/core/compiler", .signs = IS(COMPILING)},
    {"numba/cuda/compiler.py", .signs = IS(COMPILING)},
    {"cupy/cuda/compiler.py", .signs = IS(COMPILING)},
    {"jax/_src/compiler.py", .signs = IS(COMPILING)},
    {"jax/_src/interpreters/mlir.py", .signs = IS(COMPILING)},
    {"jax/_src/interpreters/partial_eval.py", .signs = IS(COMPILING)},
    {.module = "/libnvrtc", IS(COMPILING)},
    {.module = "/libnvJitLink", IS(COMPILING)},
    {.function = "(dynamo_timed)", .signs = IS(COMPILING)},

    {"torch/utils/data/dataloader.py", .signs = {TC_ACTIVITY_DATA_LOADER, .phase = TC_PHASE_DATA}},
    {.function = "enumerate(DataLoader)",
     .signs = {TC_ACTIVITY_DATA_LOADER, .phase = TC_PHASE_DATA}},

    {.function = "gloo::", .signs = IS(PEERS)},
    {.function = "ProcessGroupGloo", .signs = IS(PEERS)},
    {.module = "/libmpi", IS(PEERS)},
    {.module = "/mpi4py/", IS(PEERS)},
    {.function = "c10d::", .signs = {.if_blocked = TC_ACTIVITY_PEERS}},
    {"torch/distributed/distributed_c10d.py", .signs = {.if_blocked = TC_ACTIVITY_PEERS}},

    /* Rust's thread pool, as in Hugging Face's tokenizers: the caller sleeps while it computes. */
    {.function = "rayon_core", .signs = {.if_blocked = TC_ACTIVITY_COMPUTING}},

    {"socket.py", "accept", .signs = {.listens = true}},
    {"socketserver.py", "serve_forever", .signs = {.listens = true}},
    {"socketserver.py", "handle_request", .signs = {.listens = true}},
    {"asyncio/base_events.py", "_run_once", .signs = {.listens = true}},
    {NULL, "accept", "/libc", {.listens = true}},

    {"torch/autograd/__init__.py", "backward", .signs = IN(BACKWARD)},
    {"torch/autograd/graph.py", "run_backward", .signs = IN(BACKWARD)},
    {"torch/_tensor.py", "backward", .signs = IN(BACKWARD)},
    {.function = "autograd::Engine::", .signs = IN(BACKWARD)},
    {.function = "autograd::engine::", .signs = IN(BACKWARD)},
    {"torch/optim/", .signs = IN(OPTIMIZER)},
    {"torch/amp/grad_scaler.py", .signs = IN(OPTIMIZER)},
    {"torch/nn/utils/clip_grad.py", .signs = IN(OPTIMIZER)},
    {.function = "Optimizer.step#", .signs = IN(OPTIMIZER)},
    {.function = "Optimizer.zero_grad#", .signs = IN(OPTIMIZER)},
    {"torch/nn/modules/module.py", "_call_impl", .signs = IN(FORWARD)},
    {"torch/nn/functional.py", .signs = IN(FORWARD)},
    {.function = "nn.Module: ", .signs = IN(FORWARD)},
};

static bool has(const char *text, const char *part)
{
    return !part || tc_contains(text, part);
}

struct tc_frame_signs tc_signs_of(const struct tc_frame_view *frame)
{
    for (size_t i = 0; i < TC_LENGTH(rules); i++)
        if (has(frame->file, rules[i].file) && has(frame->function, rules[i].function) &&
            has(frame->module, rules[i].module))
            return rules[i].signs;
    return (struct tc_frame_signs){0};
}

enum tc_activity tc_refine_activity(enum tc_activity seen, struct tc_frame_signs signs)
{
    bool is_held_back =
        seen == TC_ACTIVITY_GIL || seen == TC_ACTIVITY_GC || seen == TC_ACTIVITY_PREEMPTED;

    if (signs.activity && (!is_held_back || tc_activity_is_set_up(signs.activity) ||
                           signs.activity == TC_ACTIVITY_PEERS))
        return signs.activity;
    return signs.if_blocked && tc_activity_is_blocked(seen) ? signs.if_blocked : seen;
}
