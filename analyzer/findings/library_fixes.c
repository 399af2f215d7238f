/*
 * A row needs a case in tests/unit/test_advice.c, a line in docs/cookbook.md, and a program
 * in tests/torch/programs/fixes or tests/frameworks/programs that shows the wait gone.
 */
#include "analyzer/findings/library_fixes.h"

#include "analyzer/location/text.h"

enum wait {
    READBACK = 1 << 0,
    UPLOAD = 1 << 1,
    DOWNLOAD = 1 << 2,
    OTHER_COPY = 1 << 3,
    SYNC = 1 << 4,
    FREE = 1 << 5,
    PAGEABLE = 1 << 6,
    COPY = READBACK | UPLOAD | DOWNLOAD | OTHER_COPY
};

/* A missing list matches anything. */
struct frame {
    const char *const *paths, *const *functions;
};

struct row {
    unsigned waits;
    bool is_for_cpp;
    struct frame in;            /* the finding's author */
    struct frame under;         /* any frame inside the user's */
    struct frame called;        /* what the user's line calls */
    struct frame around;        /* any frame outside the user's, who wrote the call */
    const char *const *names;   /* starts of the operation, the range or a library's function */
    const char *unless_written; /* on the author's line */
    struct tc_library_fix fix;
};

#define ANY_OF(...) ((const char *const[]){__VA_ARGS__, NULL})
#define INF_CHECK ANY_OF("amp/grad_scaler.py"), ANY_OF("_maybe_opt_step", "<genexpr>")
#define TRAINER ANY_OF("transformers/trainer.py")
#define GENERATION ANY_OF("transformers/generation/utils.py")
#define TO_DEVICE ANY_OF("accelerate/utils/operations.py"), ANY_OF("send_to_device")
#define LIGHTNING(file) ANY_OF("lightning/pytorch/" file, "pytorch_lightning/" file)
#define LOGGER_CONNECTOR LIGHTNING("trainer/connectors/logger_connector/")
#define CUPY ANY_OF("cupy/", "cupy_backends/")
#define NUMBA ANY_OF("numba/cuda/")
#define JAX ANY_OF("jax/")
#define JAX_TO_HOST \
    ANY_OF("float(", "int(", "bool(", "print(", "item", "tolist", "numpy.asarray", "device_get")

/* The first row that matches decides. */
static const struct row rows[] = {
    {READBACK, .in = {INF_CHECK}, .under = {TRAINER},
     .fix = {"GradScaler reads its check for infinite gradients before each step. Set "
             "optim=\"adamw_torch_fused\" in TrainingArguments: a fused optimizer checks on the "
             "device."}},
    {READBACK, .in = {INF_CHECK},
     .fix = {"GradScaler reads its check for infinite gradients before each step. Make the "
             "optimizer (Adam, AdamW, SGD) with fused=True, which checks on the device."}},
    {READBACK, .in = {ANY_OF("torch/distributions/distribution.py")},
     .fix = {"torch.distributions checks its arguments and samples on the host. Pass "
             "validate_args=False to the distribution."}},
    {READBACK, .in = {ANY_OF("torch/nn/utils/clip_grad.py")},
     .fix = {"Gradient clipping reads the norm back to see whether it is finite. Pass "
             "error_if_nonfinite=False, and check the norm that it returns every N steps."}},
    {READBACK,
     .in = {ANY_OF("torch/optim/"), ANY_OF("_get_value", "_single_tensor_sgd", "_multi_tensor_sgd",
                                           "_single_tensor_adam", "_multi_tensor_adam")},
     .under = {ANY_OF("torch/optim/adam.py", "torch/optim/adamw.py", "torch/optim/sgd.py")},
     .fix = {"The optimizer reads back a learning rate or step count that is on the device. Make "
             "it with fused=True, which uses them there."}},
    {COPY | SYNC, .names = ANY_OF("c10d::ProcessGroupGloo", "gloo:"),
     .fix = {"gloo moves GPU tensors through the host, and waits for them. Use the nccl backend "
             "for GPU tensors, and give gloo only tensors that are on the CPU anyway."}},

    {SYNC | FREE,
     .names =
         ANY_OF("at::native::get_plans_from_find", "cudnn_frontend::time_sorted_plan", "cudnnFind"),
     .fix = {"With torch.backends.cudnn.benchmark on, cuDNN times its algorithms for each new "
             "shape of input. Pad the inputs to a few sizes, or set it to False."}},
    {SYNC, .under = {ANY_OF("torch/_inductor/runtime/benchmarking.py")},
     .fix = {"torch.compile times the kernels that it has just compiled. Keep its cache "
             "(TORCHINDUCTOR_CACHE_DIR) between runs; if this recurs in the loop, "
             "TORCH_LOGS=recompiles says why.",
             .experiment = "run again with the same cache"}},
    {READBACK, .around = {ANY_OF("torch/_dynamo/eval_frame.py"), ANY_OF("compile_wrapper")},
     .names = ANY_OF("bool(tensor)", "aten::item"),
     .fix = {"Reading a value inside torch.compile waits for it, and breaks the graph. Use "
             "torch.where instead of branching on it, or return the tensor and read it every N "
             "steps. fullgraph=True finds each break.",
             .experiment = "replace the value with a constant"}},
    {SYNC, .under = {ANY_OF("triton/runtime/autotuner.py")},
     .fix = {"triton.autotune times every config for each new value of its key. Leave sizes that "
             "vary out of key=[...], or round them to a few values."}},

    {READBACK, .in = {TRAINER, ANY_OF("_run_epoch", "_inner_training_loop")},
     .unless_written = ".item(",
     .fix = {"Trainer reads every loss back, to keep NaN and inf out of its log. Set "
             "logging_nan_inf_filter=False in TrainingArguments; training is the same."}},
    {READBACK, .in = {TRAINER, ANY_OF("_maybe_log_save_evaluate")},
     .fix = {"Trainer reads the loss and the gradient norm each time it logs. Raise logging_steps "
             "in TrainingArguments."}},
    {UPLOAD, .in = {TO_DEVICE}, .under = {TRAINER},
     .fix = {"Trainer waits for each batch's upload. Set accelerator_config={\"non_blocking\": "
             "True} in TrainingArguments.",
             "It needs dataloader_pin_memory=True."}},
    {READBACK,
     .in = {ANY_OF("transformers/generation/utils.py", "transformers/masking_utils.py"),
            ANY_OF("__call__", "_has_unfinished_sequences", "_ignore_causal_mask_sdpa")},
     .under = {GENERATION, ANY_OF("_sample")},
     .fix = {"generate() reads its stop flag and mask for every token. Pass "
             "cache_implementation=\"static\": it then compiles the model, and a recent "
             "transformers (5.27 does) reads only the flag, one token late."}},
    {SYNC, .in = {GENERATION, ANY_OF("__call__")},
     .fix = {"generate() already reads its stop flag one token late, so the device has work during "
             "this wait. To go faster, generate for a larger batch.",
             .experiment = "double the batch"}},
    {READBACK,
     .in = {ANY_OF("transformers/"),
            ANY_OF("_ignore_bidirectional_mask_sdpa", "_prepare_4d_attention_mask_for_sdpa")},
     .fix = {"transformers reads the attention mask back to look for padding. For a batch that has "
             "none, pass no attention_mask."}},

    {UPLOAD, .in = {TO_DEVICE}, .under = {ANY_OF("accelerate/data_loader.py")},
     .fix = {"accelerate waits for each batch's upload. Give the Accelerator "
             "dataloader_config=DataLoaderConfiguration(non_blocking=True).",
             "The DataLoader needs pin_memory=True."}},

    /* The progress bar and the logger read on one line, and so are one finding. */
    {READBACK, .in = {NULL, ANY_OF("to_item")}, .under = {LOGGER_CONNECTOR},
     .fix =
         {"Lightning reads logged values for the progress bar in every step, and for the logger. "
          "Call self.log() with prog_bar=False, and raise the Trainer's log_every_n_steps."}},
    {UPLOAD, .in = {LIGHTNING("core/module.py"), ANY_OF("__to_tensor")},
     .fix = {"self.log() uploads a Python number, and waits for it. Log a tensor that is made on "
             "the device: torch.full((), value, device=self.device)."}},

    {READBACK,
     .called = {CUPY, ANY_OF("__float__", "__int__", "__bool__", "__nonzero__", "item", "get",
                             "asnumpy")},
     .fix = {"Keep the value on the device: add it up in a CuPy array, and call float() or get() "
             "only every Nth time; use cupy.where instead of branching on it.",
             .experiment = "replace the value with a constant"}},
    {DOWNLOAD, .called = {CUPY, ANY_OF("get", "asnumpy")},
     .fix = {"Keep the array on the device, or copy it with get(stream=stream, out=host), from "
             "CuPy 13 with blocking=False, and wait only where the data is used.",
             "Make host with cupyx.empty_pinned.", "skip the copy"}},
    {UPLOAD, .called = {CUPY, ANY_OF("set")},
     .fix = {"Make the array on the device, or copy it with set(host, stream=stream), which does "
             "not wait.",
             "Make host with cupyx.empty_pinned.", "reuse the first upload"}},
    {SYNC, .called = {CUPY, ANY_OF("synchronize", "deviceSynchronize", "streamSynchronize")},
     .fix = {"Remove the synchronize(): work on one stream is already in order. Order streams with "
             "other.wait_event(stream.record()).",
             .experiment = "comment it out"}},

    {COPY | PAGEABLE | SYNC, .called = {ANY_OF("numba/cuda/dispatcher.py")},
     .fix = {"Numba copies a kernel's NumPy arguments to the device and back at every launch. "
             "Upload them once with cuda.to_device(), and pass the device arrays."}},
    {READBACK | DOWNLOAD, .called = {NUMBA}, .under = {NUMBA, ANY_OF("copy_to_host")},
     .fix = {"Keep the array on the device, or copy it with copy_to_host(host, stream=stream), and "
             "wait only where the data is used.",
             "Make host with cuda.pinned_array.", "skip the copy"}},
    {READBACK, .called = {NUMBA}, .names = ANY_OF("array[index]"),
     .fix = {"Indexing a device array from the host copies one element, and waits. Use the value "
             "in a kernel, or call copy_to_host() once after the loop.",
             .experiment = "replace the value with a constant"}},
    {UPLOAD, .called = {NUMBA}, .under = {NUMBA, ANY_OF("copy_to_device")},
     .fix = {"Upload the array once, or queue the copy with cuda.to_device(host, stream=stream).",
             "Make host with cuda.pinned_array.", "reuse the first upload"}},
    {SYNC, .called = {NUMBA, ANY_OF("synchronize")},
     .fix = {"Remove the synchronize(): work on one stream is already in order, and copy_to_host() "
             "without a stream waits by itself.",
             .experiment = "comment it out"}},

    {COPY | SYNC, .names = ANY_OF("xla::gpu::GpuProfiler", "xla::Autotuner"),
     .fix = {"XLA times its kernels while it compiles. Set jax_compilation_cache_dir to keep the "
             "result between runs; if this recurs in the loop, jax_log_compiles says for which "
             "shapes.",
             .experiment = "run again with that cache"}},
    {READBACK, .called = {JAX}, .names = JAX_TO_HOST,
     .fix = {"Keep the value on the device: add it up in a JAX array (total += loss) and read it "
             "every N steps; use jnp.where or lax.cond instead of branching on it.",
             .experiment = "replace the value with a constant"}},
    {DOWNLOAD, .called = {JAX}, .names = JAX_TO_HOST,
     .fix = {"Keep the array on the device, with jax.numpy in place of NumPy, or start the copy "
             "with copy_to_host_async() and convert the array one step later.",
             .experiment = "skip the copy"}},
    {SYNC, .names = ANY_OF("block_until_ready"),
     .fix = {"Remove the block_until_ready(): JAX runs each computation after those that it needs. "
             "To time a loop, keep one after it.",
             .experiment = "comment it out"}},
    {SYNC, .called = {JAX}, .names = JAX_TO_HOST,
     .fix = {"The host waits here for the array to be computed. Keep it on the device, or read it "
             "one step later, when the next step is already queued.",
             .experiment = "replace the value with a constant"}},

    {SYNC | FREE, true, .names = ANY_OF("thrust::device_vector", "thrust::detail::vector_base"),
     .fix = {"A thrust::device_vector waits when it is filled and when it is freed. Declare it "
             "before the loop, and reuse it.",
             .experiment = "move it out of the loop"}},
    {COPY, true, .names = ANY_OF("thrust::device_"), .fix = {NULL}},
    {COPY & ~READBACK, true, .names = ANY_OF("thrust::"), .fix = {NULL}},
    {READBACK | SYNC | FREE, true, .names = ANY_OF("thrust::"),
     .fix = {"Thrust waits for each algorithm, and for each temporary buffer that it frees. Use "
             "thrust::cuda::par_nosync with a caching allocator, or CUB (cub::DeviceReduce), which "
             "leaves the result on the device.",
             .experiment = "skip the call"}},
};

/* 0 for the waits that no row is about. */
static unsigned wait_of(const struct tc_finding *finding)
{
    switch (finding->kind) {
    case TC_SCALAR_READBACK:
        return READBACK;
    case TC_BLOCKING_COPY:
        if (finding->direction == TC_HOST_TO_DEVICE)
            return UPLOAD;
        return finding->direction == TC_DEVICE_TO_HOST ? DOWNLOAD : OTHER_COPY;
    case TC_PAGEABLE_COPY:
        return PAGEABLE;
    case TC_EXPLICIT_SYNC:
        return SYNC;
    case TC_IMPLICIT_SYNC:
        return finding->role == TC_ROLE_LAUNCH ? 0 : FREE;
    default:
        return 0;
    }
}

/* Cython names a method like __pyx_pw_4cupy_5_core_4core_13_ndarray_base_223get. */
static bool is_function(const char *function, const char *name)
{
    if (!tc_ends_with(function, name))
        return false;
    size_t before = strlen(function) - strlen(name);

    return before == 0 ||
           (tc_starts_with(function, "__pyx_") && strchr("0123456789", function[before - 1]));
}

static bool fits_any(const char *text, const char *const *patterns,
                     bool (*fits)(const char *, const char *))
{
    for (; patterns && *patterns; patterns++)
        if (fits(text, *patterns))
            return true;
    return !patterns;
}

static bool is_frame(const struct tc_place *place, const struct frame *frame)
{
    if (!place)
        return !frame->paths && !frame->functions;
    return fits_any(place->module ? place->module : place->file, frame->paths, tc_path_has) &&
           fits_any(place->function, frame->functions, is_function);
}

static bool is_inside(const struct tc_finding *finding, const struct frame *around)
{
    if (is_frame(NULL, around))
        return true;
    for (uint32_t i = 0; i < finding->stack_depth && !finding->author; i++)
        if (is_frame(&finding->stack[i], around))
            return true;
    return false;
}

static bool matches(const struct row *row, const struct tc_finding *finding)
{
    if (!(row->waits & wait_of(finding)) || (row->is_for_cpp && finding->in_python) ||
        !is_frame(finding->author, &row->in) || !is_frame(finding->entry, &row->called) ||
        (row->unless_written && tc_contains(finding->author->source, row->unless_written)))
        return false;

    bool is_under = is_frame(NULL, &row->under);
    bool is_named = fits_any(finding->operation, row->names, tc_starts_with) ||
                    fits_any(finding->range, row->names, tc_starts_with);

    for (uint32_t i = 0; i < finding->stack_depth && !finding->stack[i].is_users; i++) {
        is_under |= is_frame(&finding->stack[i], &row->under);
        /* Thrust calls itself, so only its outermost function, the operation, counts. */
        is_named |=
            !row->is_for_cpp && fits_any(finding->stack[i].function, row->names, tc_starts_with);
    }
    return is_under && is_named && is_inside(finding, &row->around);
}

const struct tc_library_fix *tc_library_fix_for(const struct tc_finding *finding)
{
    for (size_t i = 0; i < TC_LENGTH(rows); i++)
        if (matches(&rows[i], finding))
            return &rows[i].fix;
    return NULL;
}
