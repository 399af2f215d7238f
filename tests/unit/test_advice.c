/* The advice for made-up stacks: each library's fix, and what is never advised. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "tests/unit/model.h"
#include "tracecp/report_parts.h"

#include <cmocka.h>

enum wait {
    READBACK,
    UPLOAD,
    PINNED_UPLOAD,
    DOWNLOAD,
    PINNED_DOWNLOAD,
    SYNC,
    FREE,
    MEMSET,
    POLLING,
    PAGEABLE,
    WAIT_COUNT
};

/* A stack is lines, innermost first: "file function", perhaps with " |source", or
 * "module!function". */
#define SITE "/venv/lib/python3.12/site-packages/"
#define PY(file, function) SITE file " " function "\n"
#define ATEN(name) SITE "torch/lib/libtorch_cpu.so!at::_ops::" name "::call\n"
#define CYTHON(name) \
    SITE "cupy/_core/core.so!__pyx_pw_4cupy_5_core_4core_13_ndarray_base_22" name "\n"
#define CUPY_RUNTIME SITE "cupy_backends/cuda/api/runtime.so!__pyx_f_7runtime_memcpy\n"
#define NUMBA(file, function) PY("numba_cuda/numba/cuda/" file, function)
#define NUMBA_DRIVER NUMBA("cudadrv/driver.py", "safe_cuda_api_call")
#define THRUST(name) "/src/app!thrust::cuda_cub::synchronize\n/src/app!thrust::" name "\n" CPP
#define SCRIPT "/src/train.py step |step()\n"
#define CPP "/src/app.cu main\n"

#define IN_SCALER(function) PY("torch/amp/grad_scaler.py", function)
#define INF_CHECK IN_SCALER("<genexpr> |if not sum(v.item() for v in found):")
#define SCALER ATEN("item") INF_CHECK IN_SCALER("_maybe_opt_step")
#define TRAINER(function) PY("transformers/trainer.py", function)
#define GENERATE(function) PY("transformers/generation/utils.py", function)
#define TO_DEVICE PY("accelerate/utils/operations.py", "send_to_device")
#define BATCH ATEN("to") TO_DEVICE PY("accelerate/data_loader.py", "__iter__")
#define TO_ITEM ATEN("item") PY("lightning/fabric/utilities/apply_func.py", "to_item")
#define CONNECTOR "/trainer/connectors/logger_connector/logger_connector.py"

static uint32_t stack_from(struct tc_trace *trace, const char *lines)
{
    char copy[2000], *each[20], *rest = copy;
    uint32_t stack = TC_NONE, count = 0;

    snprintf(copy, sizeof copy, "%s", lines);
    while (*rest)
        each[count++] = strsep(&rest, "\n");
    while (count-- > 0) {
        struct tc_frame frame = {count, TC_NONE, TC_NONE, TC_NONE, 0, TC_NONE, 0};
        bool is_compiled = each[count][strcspn(each[count], " !")] == '!';
        const char *home = strsep(&each[count], " !");

        *(is_compiled ? &frame.module : &frame.file) = tc_trace_intern(trace, home);
        frame.function = tc_trace_intern(trace, strsep(&each[count], " "));
        frame.source = tc_trace_intern(trace, each[count] ? each[count] + 1 : NULL);
        frame.line = is_compiled ? 0 : 7;
        frame.flags = is_compiled || strstr(home, ".cu") ? 0 : TC_FRAME_PYTHON;
        stack = tc_trace_stack(trace, tc_trace_frame(trace, &frame), stack);
    }
    return stack;
}

static void poll(void)
{
    model_record(&model, 0, FIRST);
    for (bool ready = false; !ready; model_work(&model, 40)) {
        struct tc_call *query = model_call(&model, "cudaEventQuery", 1, 1);

        ready = query->start_ns >= model.event_ns[0];
        query->event = 0;
        query->flags = ready ? TC_CALL_READY : TC_CALL_NOT_READY;
    }
}

static void wait_once(enum wait wait)
{
    if (wait == READBACK)
        model_item(&model, 1, FIRST);
    else if (wait == SYNC)
        model_stream_sync(&model, 1, FIRST);
    else if (wait == FREE)
        model_free(&model, 1);
    else if (wait == POLLING)
        poll();
    else if (wait == PAGEABLE)
        model_pageable_upload(&model, 1, FIRST, 100);
    else
        model_download(&model, 1, FIRST, 4096);

    struct tc_op *op = &model.trace->ops.at[model.trace->ops.count - 1];
    struct tc_call *call = &model.trace->calls.at[model.trace->calls.count - 1];

    if (wait == UPLOAD || wait == PINNED_UPLOAD)
        op->direction = TC_HOST_TO_DEVICE;
    if (wait == PINNED_UPLOAD || wait == PINNED_DOWNLOAD || wait == MEMSET)
        op->memory = TC_MEMORY_PINNED;
    if (wait == MEMSET) {
        op->kind = TC_OP_MEMSET;
        op->direction = TC_DIRECTION_UNKNOWN;
        call->name = tc_trace_intern(model.trace, "cudaMemset");
        call->role = TC_ROLE_MEMSET;
    }
}

static struct {
    char advice[1000], site[1000];
} said;

static void ask(enum wait wait, const char *lines, const char *command)
{
    model_start(&model);
    model.trace->run.command = tc_trace_intern(model.trace, command);
    for (int i = 0; i < 8; i++) {
        model_launch(&model, "kernel", FIRST, 1000);
        wait_once(wait);
        model_work(&model, 800);
    }
    model_launch(&model, "last", FIRST, 1000);
    for (uint32_t i = 0; i < model.trace->calls.count; i++)
        model.trace->calls.at[i].stack = stack_from(model.trace, lines);

    struct tc_report *report = model_report(&model, NULL);
    const struct tc_finding *finding = report->findings.at;
    FILE *out = fmemopen(said.site, sizeof said.site, "w");

    assert_int_equal(report->findings.count, 1);
    assert_in_range(strlen(finding->remedy), 1, 3 * 72); /* three lines of the summary */
    snprintf(said.advice, sizeof said.advice, "%s %s", finding->remedy, finding->experiment);
    tc_print_site((struct tc_page){out, false}, "1. ", finding, finding->count);
    fclose(out);
    tc_report_free(report);
}

static void expect(const char *words, bool is_there)
{
    if ((strstr(said.advice, words) != NULL) != is_there)
        fail_msg("\"%s\" is %s \"%s\", for\n%s", words, is_there ? "not in" : "in", said.advice,
                 said.site);
}

struct example {
    enum wait wait;
    const char *stack, *words;
};

static void expect_each(const struct example *examples, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        ask(examples[i].wait, examples[i].stack, NULL);
        expect(examples[i].words, true);
    }
}

static void each_library_gets_its_own_fix(void **state)
{
    static const struct example examples[] = {
        {READBACK, SCALER TRAINER("_run_epoch") SCRIPT, "optim=\"adamw_torch_fused\""},
        {READBACK, SCALER SCRIPT, "SGD) with fused=True"},
        {READBACK, SCALER SCRIPT TRAINER("_run_epoch") SCRIPT, "SGD) with fused=True"},
        {READBACK, PY("torch/distributions/distribution.py", "__init__") SCRIPT,
         "validate_args=False"},
        {READBACK, PY("torch/nn/utils/clip_grad.py", "_get_total_norm") SCRIPT,
         "error_if_nonfinite=False"},
        {READBACK, PY("torch/optim/sgd.py", "_single_tensor_sgd") SCRIPT,
         "Make it with fused=True"},
        {READBACK,
         PY("torch/optim/optimizer.py", "_get_value") PY("torch/optim/adam.py", "step") SCRIPT,
         "Make it with fused=True"},
        {SYNC, SITE "torch/lib/libtorch_cpu.so!c10d::ProcessGroupGloo::runLoop\n", "nccl"},
        {READBACK, TRAINER("_run_epoch |if (") SCRIPT, "logging_nan_inf_filter=False"},
        {READBACK, TRAINER("_maybe_log_save_evaluate") SCRIPT, "logging_steps"},
        {UPLOAD, BATCH TRAINER("get_batch_samples") SCRIPT, "{\"non_blocking\": True}"},
        {READBACK, GENERATE("__call__") GENERATE("_sample") SCRIPT,
         "cache_implementation=\"static\""},
        {SYNC, PY("torch/cuda/streams.py", "synchronize") GENERATE("__call__") SCRIPT,
         "already reads"},
        {READBACK, PY("transformers/masking_utils.py", "_ignore_bidirectional_mask_sdpa") SCRIPT,
         "no attention_mask"},
        {UPLOAD, BATCH SCRIPT, "(non_blocking=True). The DataLoader needs pin_memory=True."},
        {READBACK, TO_ITEM PY("lightning/pytorch" CONNECTOR, "log_metrics") SCRIPT,
         "log_every_n_steps"},
        {READBACK, TO_ITEM PY("pytorch_lightning" CONNECTOR, "metrics") SCRIPT, "prog_bar=False"},
        {UPLOAD, PY("lightning/pytorch/core/module.py", "__to_tensor") SCRIPT, "torch.full("},
        {READBACK, CUPY_RUNTIME CYTHON("__float__") SCRIPT, "in a CuPy array"},
        {DOWNLOAD, CUPY_RUNTIME CYTHON("get") PY("cupy/__init__.py", "asnumpy") SCRIPT,
         "get(stream="},
        {UPLOAD, CUPY_RUNTIME CYTHON("set") SCRIPT, "set(host, stream=stream)"},
        {SYNC, CUPY_RUNTIME CYTHON("synchronize") SCRIPT, "wait_event(stream.record())"},
        {DOWNLOAD,
         NUMBA_DRIVER NUMBA("cudadrv/devicearray.py", "copy_to_host")
             NUMBA("dispatcher.py", "__call__") SCRIPT,
         "NumPy arguments"},
        {DOWNLOAD, NUMBA_DRIVER NUMBA("cudadrv/devicearray.py", "copy_to_host") SCRIPT,
         "copy_to_host(host, stream="},
        {UPLOAD,
         NUMBA_DRIVER NUMBA("cudadrv/devicearray.py", "copy_to_device") NUMBA("api.py", "to_device")
             SCRIPT,
         "to_device(host, stream="},
        {SYNC, NUMBA_DRIVER NUMBA("api.py", "synchronize") SCRIPT, "waits by itself"},
        {PAGEABLE, NUMBA_DRIVER NUMBA("dispatcher.py", "__call__") SCRIPT, "NumPy arguments"},
        {READBACK, NUMBA_DRIVER NUMBA("cudadrv/devicearray.py", "__getitem__") SCRIPT,
         "Indexing a device array"},
        {SYNC, SITE "jax_plugins/xla_cuda_plugin.so!xla::gpu::GpuProfiler::Profile\n" SCRIPT,
         "jax_compilation_cache_dir"},
        {READBACK, PY("jax/_src/array.py", "__float__") SCRIPT, "in a JAX array"},
        {DOWNLOAD, PY("jax/_src/array.py", "__array__") SCRIPT, "copy_to_host_async()"},
        {SYNC, PY("jax/_src/array.py", "__array__") SCRIPT, "one step later"},
        {SYNC, "/src/train.py step |y.block_until_ready()\n", "Remove the block_until_ready()"},
        {SYNC, SITE "torch/lib/libtorch_cuda.so!at::native::get_plans_from_find\n" SCRIPT,
         "cudnn.benchmark"},
        {SYNC, PY("torch/_inductor/runtime/benchmarking.py", "benchmark_gpu") SCRIPT,
         "TORCHINDUCTOR_CACHE_DIR"},
        {READBACK, ATEN("is_nonzero") SCRIPT PY("torch/_dynamo/eval_frame.py", "compile_wrapper"),
         "breaks the graph"},
        {SYNC, PY("triton/testing.py", "do_bench") PY("triton/runtime/autotuner.py", "run") SCRIPT,
         "key=[...]"},
        {FREE, THRUST("device_vector<float>::~device_vector"), "before the loop"},
        {READBACK, THRUST("device_reference<float>::operator"), "Keep the value"},
        {DOWNLOAD, THRUST("copy<float>"), "Copy with cudaMemcpyAsync"},
        {SYNC, THRUST("sort<float>"), "par_nosync"},
    };

    (void)state;
    expect_each(examples, TC_LENGTH(examples));
}

static void a_fix_is_not_given_for_other_waits_of_its_library(void **state)
{
    static const struct example examples[] = {
        {READBACK, PY("torch/amp/grad_scaler.py", "get_scale") SCRIPT, "inside torch."},
        {READBACK,
         PY("torch/optim/optimizer.py", "_get_value") PY("torch/optim/nadam.py", "step") SCRIPT,
         "inside torch."},
        {READBACK, PY("metrics/mean.py", "update") PY("torch/optim/adam.py", "step") SCRIPT,
         "inside metrics."},
        {READBACK, TRAINER("_inner_training_loop |norm = norm.item()") SCRIPT,
         "inside transformers."},
        {READBACK, CUPY_RUNTIME CYTHON("get") CYTHON("nonzero") SCRIPT, "inside cupy."},
        {UPLOAD, CUPY_RUNTIME CYTHON("offset") SCRIPT, "inside cupy."},
        {DOWNLOAD,
         NUMBA("cudadrv/devicearray.py", "copy_to_host") PY("cudf/frame.py", "sort") SCRIPT,
         "inside numba_cuda."},
        {READBACK, ATEN("item") "/src/mytransformers/trainer.py _run_epoch\n",
         "total += loss.detach()"},
    };

    (void)state;
    expect_each(examples, TC_LENGTH(examples));
}

static void what_is_pinned_is_not_to_be_pinned(void **state)
{
    static const char *const stacks[] = {CPP,
                                         SCRIPT,
                                         ATEN("to") SCRIPT,
                                         BATCH SCRIPT,
                                         BATCH TRAINER("train") SCRIPT,
                                         CYTHON("get") SCRIPT,
                                         CYTHON("set") SCRIPT,
                                         PY("other/io.py", "load") SCRIPT,
                                         NUMBA("cudadrv/devicearray.py", "copy_to_host") SCRIPT,
                                         NUMBA("cudadrv/devicearray.py", "copy_to_device") SCRIPT};
    static const char *const pinning[] = {"pin_memory", "pinned memory", "cudaMallocHost",
                                          "_pinned",    "pinned_",       "pin it",
                                          "it pinned"};
    static const enum wait waits[] = {READBACK, PINNED_UPLOAD, PINNED_DOWNLOAD};

    (void)state;
    for (size_t i = 0; i < TC_LENGTH(stacks) * TC_LENGTH(waits); i++) {
        ask(waits[i % TC_LENGTH(waits)], stacks[i / TC_LENGTH(waits)], NULL);
        for (size_t k = 0; k < TC_LENGTH(pinning); k++)
            expect(pinning[k], false);
    }
    ask(UPLOAD, ATEN("to") SCRIPT, NULL);
    expect("pin_memory=True", true);
}

static void expect_no_c_call(void)
{
    for (const char *at = said.advice; (at = strstr(at, "cuda")); at++)
        if (at[4] >= 'A' && at[4] <= 'Z')
            expect(at, false);
    expect("thrust::", false);
    expect("Async form", false);
}

static void python_gets_no_c_calls(void **state)
{
    static const char *const stacks[] = {SCRIPT,
                                         ATEN("to") SCRIPT,
                                         PY("torch/cuda/streams.py", "query") SCRIPT,
                                         PY("other/io.py", "load") SCRIPT,
                                         "/src/extension.so!forward\n" SCRIPT,
                                         SITE "other/kernels.so!thrust::sort<float>\n" SCRIPT,
                                         "/usr/bin/python3.9!_PyEval_EvalFrameDefault\n",
                                         ""};

    (void)state;
    for (size_t i = 0; i < TC_LENGTH(stacks) * WAIT_COUNT; i++) {
        ask(i % WAIT_COUNT, stacks[i / WAIT_COUNT], "/venv/bin/python3 train.py");
        expect_no_c_call();
    }
    /* The line that is shown is C++, and so is its fix. */
    ask(SYNC, CPP SCRIPT, "python3 train.py");
    expect("cudaStreamWaitEvent", true);
}

static void a_librarys_call_is_not_the_users_to_change(void **state)
{
    static const char *const stacks[] = {
        ATEN("item") PY("other/log.py", "note") SCRIPT,
        PY("torch/cuda/__init__.py", "synchronize") PY("other/ring.py", "synchronize") SCRIPT,
        PY("torch/cuda/__init__.py", "synchronize") PY("torch/distributed/utils.py", "barrier")
            SCRIPT,
        ATEN("item") PY("vllm/worker.py", "execute") PY("vllm/main.py", "serve"),
        SITE "other/kernels.so!run\n" SCRIPT,
        SITE "torch/lib/libtorch_cuda.so!c10d::watchdog\n",
        "/opt/cuda/lib/libcusolver.so.11!cusolverDnSgesvd\n" CPP,
        "/usr/lib/libopencv_core.so.4!cv::resize\n" CPP};
    static const char *const edits[] = {"emove",    "loss.detach", "comment it out", "empty_cache",
                                        "skip the", "replace the", "non_blocking",   "Async"};

    (void)state;
    for (size_t i = 0; i < TC_LENGTH(stacks) * WAIT_COUNT; i++) {
        ask(i % WAIT_COUNT, stacks[i / WAIT_COUNT], NULL);
        expect("is inside", true);
        for (size_t k = 0; k < TC_LENGTH(edits); k++)
            expect(edits[k], false);
    }
}

static void an_operators_wait_is_not_the_users_either(void **state)
{
    static const struct example examples[] = {
        {SYNC, ATEN("linalg_eigh") SCRIPT, "inside the operator"},
        {READBACK, ATEN("item") ATEN("linalg_inv") SCRIPT, "inside the operator"},
        {DOWNLOAD, ATEN("to") ATEN("ctc_loss") SCRIPT, "inside the operator"},
        {UPLOAD, ATEN("to") ATEN("index") SCRIPT, "Create the tensor on the device"},
        {FREE, ATEN("empty") SCRIPT, "when memory runs short"},
        {SYNC, "", "If you wrote this sync"},
    };

    (void)state;
    expect_each(examples, TC_LENGTH(examples));
}

static void a_call_through_pytorchs_wrappers_is_the_users(void **state)
{
    static const struct example examples[] = {
        {SYNC, PY("torch/cuda/__init__.py", "synchronize") SCRIPT, "Remove the synchronize()"},
        {FREE, PY("torch/cuda/memory.py", "empty_cache") SCRIPT, "empty_cache()"},
        {READBACK, ATEN("item") PY("torch/_tensor.py", "__format__") SCRIPT, "total +="},
        {READBACK, ATEN("item") SCRIPT TRAINER("_run_epoch") SCRIPT, "total +="},
        {READBACK, ATEN("item") "<string> <module>\n", "total +="},
        {READBACK, ATEN("nonzero") SCRIPT, "Keep shapes fixed"},
    };

    (void)state;
    expect_each(examples, TC_LENGTH(examples));
}

static void the_librarys_line_is_shown_beside_the_users(void **state)
{
    (void)state;
    ask(READBACK, SCALER PY("accelerate/optimizer.py", "step") SCRIPT, NULL);
    assert_string_equal(said.site, "1. src/train.py:7: scalar read-back (aten::item), 8 times\n"
                                   "   | step()\n"
                                   "   via torch/amp/grad_scaler.py:7 in _maybe_opt_step\n"
                                   "   | if not sum(v.item() for v in found):\n");
    ask(READBACK, PY("vllm/worker.py", "execute"), NULL);
    assert_null(strstr(said.site, "via"));
    ask(READBACK, CUPY_RUNTIME CYTHON("__float__") SCRIPT, NULL);
    assert_null(strstr(said.site, "pyx"));
}

static void a_librarys_names_stay_text(void **state)
{
    (void)state;
    ask(SYNC, PY("[a](b)\x1b[31m/x.py", "f\x1b[31m |\x1b[31m%s") SCRIPT, NULL);
    expect("inside a library.", true);
    assert_non_null(strstr(said.site, "%s"));
    assert_null(strchr(said.site, '\x1b'));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_library_gets_its_own_fix),
        cmocka_unit_test(a_fix_is_not_given_for_other_waits_of_its_library),
        cmocka_unit_test(what_is_pinned_is_not_to_be_pinned),
        cmocka_unit_test(python_gets_no_c_calls),
        cmocka_unit_test(a_librarys_call_is_not_the_users_to_change),
        cmocka_unit_test(an_operators_wait_is_not_the_users_either),
        cmocka_unit_test(a_call_through_pytorchs_wrappers_is_the_users),
        cmocka_unit_test(the_librarys_line_is_shown_beside_the_users),
        cmocka_unit_test(a_librarys_names_stay_text),
    };

    return cmocka_run_group_tests_name("advice", tests, NULL, NULL);
}
