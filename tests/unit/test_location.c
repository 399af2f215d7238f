#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "common/array.h"
#include "tracecp/location.h"

struct frame {
    const char *function, *file, *module, *source;
    bool is_python;
};

#define APP "/home/user/solver"
#define TOOLKIT "/opt/cuda/include/"
#define SITE "/venv/lib/python3.12/site-packages/"
#define WITH_LINES(function, file) ((struct frame){function, file, APP, NULL, false})
#define IN(module, function) ((struct frame){function, NULL, module, NULL, false})
#define TORCH(function) IN(SITE "torch/lib/libtorch_cpu.so", function)
#define PYTHON(function, file) ((struct frame){function, file, NULL, NULL, true})
#define SCRIPT(source) ((struct frame){"step", "/home/user/train.py", NULL, source, true})
#define START IN("/lib/x86_64-linux-gnu/libc.so.6", NULL), IN(APP, "_start")

struct answer {
    const char *user, *library, *operation; /* the frames by their functions */
    bool in_pytorch;
};

static const char *text_or_dash(const struct tc_trace *trace, uint32_t text)
{
    return text == TC_NONE ? "-" : tc_trace_text(trace, text);
}

static const char *function_of(const struct tc_trace *trace, uint32_t frame)
{
    return frame == TC_NONE ? "-" : text_or_dash(trace, trace->frames.at[frame].function);
}

static void check(struct answer expected, const struct frame *frames, size_t count)
{
    struct tc_trace *trace = tc_trace_new(TC_SOURCE_TRACECP);
    uint32_t stack = TC_NONE;

    while (count-- > 0) {
        const struct frame *given = &frames[count];
        struct tc_frame frame = {
            .offset = count,
            .function = tc_trace_intern(trace, given->function),
            .file = tc_trace_intern(trace, given->file),
            .module = tc_trace_intern(trace, given->module),
            .line = given->file ? 7 : 0,
            .source = tc_trace_intern(trace, given->source),
            .flags = given->is_python ? TC_FRAME_PYTHON : 0,
        };
        stack = tc_trace_stack(trace, tc_trace_frame(trace, &frame), stack);
    }
    struct tc_location found = tc_locate(trace, stack);
    assert_string_equal(function_of(trace, found.user_frame), expected.user);
    assert_string_equal(function_of(trace, found.library_frame), expected.library);
    assert_string_equal(*found.operation.text ? found.operation.text : "-", expected.operation);
    assert_int_equal(found.in_pytorch, expected.in_pytorch);
    tc_trace_free(trace);
}

/* The frames are innermost first. */
#define CHECK(user, library, operation, in_pytorch, ...)                                        \
    check((struct answer){user, library, operation, in_pytorch}, (struct frame[]){__VA_ARGS__}, \
          sizeof((struct frame[]){__VA_ARGS__}) / sizeof(struct frame))
#define CHECK_OPERATION(operation, ...) CHECK("step", "step", operation, true, __VA_ARGS__)

static void no_stack_tells_nothing(void **state)
{
    (void)state;
    check((struct answer){"-", "-", "-", false}, NULL, 0);
    CHECK("-", "-", "-", false, IN("/usr/lib/libcuda.so.1", NULL), START);
}

static void a_static_runtime_is_not_the_users(void **state)
{
    (void)state;
    CHECK("solve", "solve", "-", false, IN("/opt/cuda/lib64/libcupti.so.13", NULL), IN(APP, NULL),
          IN(APP, "libcudart_static_1f2e"), IN(APP, "helper"), IN(APP, "cudaMemcpy"),
          IN(APP, "solve"), IN(APP, "main"), START);
    CHECK("solve", "solve", "-", false, IN(APP, "cudaMalloc"), IN(APP, "cudaMalloc<float>"),
          IN(APP, "solve"));
    CHECK("cudaCheck", "cudaCheck", "-", false, IN(APP, "cudaDeviceSynchronize"),
          IN(APP, "cudaCheck"), IN(APP, "main"));
}

static void launch_stubs_are_not_the_users(void **state)
{
    (void)state;
    CHECK("main", "main", "-", false,
          WITH_LINES("__cudaLaunchKernel_helper", TOOLKIT "crt/device_functions.h"),
          WITH_LINES("__device_stub__ZN2fd4stepEPf", "/tmp/tmpxft_1.cudafe1.stub.c"),
          WITH_LINES("fd::step", "/home/user/a.cu"), WITH_LINES("main", "/home/user/a.cu"));
    CHECK("main", "main", "-", false, IN(APP, "__device_stub__Z5scaleIfEvPT_"),
          IN(APP, "__wrapper__device_stub_scale<float>"), IN(APP, "scale<float>"), IN(APP, "main"));
    /* The function named like the kernel jumped to its stub, and left no frame. */
    CHECK("run_step", "run_step", "-", false, IN(APP, "__device_stub__Z4stepPf"),
          IN(APP, "run_step"), IN(APP, "main"));
}

static void header_libraries_give_the_operation(void **state)
{
    (void)state;
    CHECK("norm", "norm", "thrust::reduce", false,
          WITH_LINES("synchronize", TOOLKIT "cccl/thrust/system/cuda/detail/util.h"),
          WITH_LINES("cub::CUB_300001_SM_750::DeviceReduce::Sum<float*>", NULL),
          WITH_LINES("thrust::THRUST_300001_SM_750_NS::reduce<a<b>, int>", NULL),
          WITH_LINES("std::__invoke<f>", "/usr/include/c++/12/bits/invoke.h"),
          WITH_LINES("norm", "/home/user/thrust/main.cu"));
    CHECK("norm", "norm", "cublasSnrm2", false, IN("/opt/cuda/lib64/libcublas.so.13", NULL),
          IN("/opt/cuda/lib64/libcublas.so.13", "cublasSnrm2_v2"), WITH_LINES("norm", "/a.cu"));
}

static void a_line_is_preferred_to_a_bare_function(void **state)
{
    (void)state;
    CHECK("main", "fetch", "-", false, IN("/home/user/libfetch.so", "fetch"),
          WITH_LINES("main", "/home/user/a.c"));
    CHECK("step", "get", "-", false, IN(SITE "arrays/core.so", "copy"),
          PYTHON("get", SITE "arrays/array.py"), SCRIPT(NULL));
}

#define CUPY(method) \
    IN(SITE "cupy/_core/core.so", "__pyx_pw_4cupy_5_core_4core_13_ndarray_base_" method)
#define NUMBA(function, file) PYTHON(function, SITE "numba_cuda/numba/cuda/" file)

static void array_libraries_name_what_the_user_called(void **state)
{
    (void)state;
    CHECK("step", "step", "float(array)", false, CUPY("223get"), CUPY("205__float__"),
          SCRIPT(NULL));
    CHECK("step", "step", "get_pointer", false, CUPY("3get_pointer"), SCRIPT(NULL));
    CHECK("step", "step", "asnumpy", false, CUPY("223get"),
          PYTHON("asnumpy", SITE "cupy/__init__.py"), SCRIPT(NULL));
    CHECK("step", "sort", "copy_to_host", false, NUMBA("safe_cuda_api_call", "cudadrv/driver.py"),
          NUMBA("copy_to_host", "cudadrv/devicearray.py"),
          NUMBA("_require_cuda_context", "cudadrv/devices.py"),
          PYTHON("sort", SITE "cudf/frame.py"), SCRIPT(NULL));
    CHECK("step", "step", "Numba kernel call", false, NUMBA("copy_to_host", "args.py"),
          NUMBA("__call__", "dispatcher.py"), SCRIPT(NULL));
    CHECK("step", "step", "numpy.asarray", false, PYTHON("_value", SITE "jax/_src/array.py"),
          PYTHON("wrapper", SITE "jax/_src/profiler.py"),
          PYTHON("__array__", SITE "jax/_src/array.py"), SCRIPT(NULL));
    CHECK("step", "step", "block_until_ready", false, SCRIPT("y.block_until_ready()"));
    CHECK("fetch", "fetch", "-", false, PYTHON("fetch", "/home/user/jax/io.py"), SCRIPT(NULL));
}

static void pytorch_operations_read_naturally(void **state)
{
    (void)state;
    CHECK_OPERATION("aten::item", TORCH("at::_ops::_local_scalar_dense::call"),
                    TORCH("at::_ops::item::call"), SCRIPT("loss.item()"));
    CHECK_OPERATION("aten::nonzero", TORCH("at::_ops::nonzero::call"), SCRIPT(NULL));
    CHECK_OPERATION("aten::add_", TORCH("at::_ops::add__Tensor::call"), SCRIPT(NULL));
    CHECK_OPERATION("bool(tensor)", TORCH("at::_ops::item::call"),
                    TORCH("at::_ops::is_nonzero::call"), SCRIPT("if done:"));
    CHECK_OPERATION("boolean indexing", TORCH("at::_ops::nonzero::call"),
                    TORCH("at::_ops::index_Tensor::redispatch"),
                    TORCH("at::_ops::index_Tensor::call"), SCRIPT("x[mask]"));
    CHECK_OPERATION("aten::to", TORCH("at::_ops::copy_::call"),
                    TORCH("at::_ops::to_dtype_layout::call"), SCRIPT("x.to(y.cpu().device)"));
    CHECK_OPERATION("Tensor.cpu", TORCH("at::_ops::to_dtype_layout::call"), SCRIPT("x.cpu()"));
    CHECK_OPERATION("Tensor.cpu", TORCH("at::_ops::to_dtype_layout::call"),
                    TORCH("torch::autograd::THPVariable_cpu"), SCRIPT(NULL));
    CHECK_OPERATION("torch.cuda.synchronize", PYTHON("synchronize", SITE "torch/cuda/__init__.py"),
                    SCRIPT(NULL));
    CHECK_OPERATION("print(tensor)", TORCH("at::_ops::item::call"),
                    PYTHON("_str", SITE "torch/_tensor_str.py"),
                    PYTHON("__repr__", SITE "torch/_tensor.py"), SCRIPT("print(x)"));
}

static void packages_are_not_the_users(void **state)
{
    (void)state;
    CHECK("step", "forward", "aten::item", true, TORCH("at::_ops::item::call"),
          PYTHON("forward", SITE "transformers/bert.py"),
          PYTHON("_call_impl", SITE "torch/nn/modules/module.py"),
          PYTHON("inner", "/usr/lib/python3.12/contextlib.py"), SCRIPT(NULL));
    CHECK("sample", "sample", "aten::item", true, TORCH("at::_ops::item::call"),
          PYTHON("sample", SITE "vllm/sampler.py"), PYTHON("main", SITE "vllm/cli.py"),
          PYTHON("<module>", "/venv/bin/vllm"), PYTHON("_run_code", "<frozen runpy>"));
}

static void profiler_traces_have_their_prefixes_cut(void **state)
{
    (void)state;
    CHECK("run", "forward", "-", true,
          PYTHON("<built-in method to of Tensor object at 0x7f00>", NULL),
          PYTHON("forward", "transformers/models/bert/modeling_bert.py"),
          PYTHON("_call_impl", "torch/nn/modules/module.py"), PYTHON("nn.Module: Bert_0", NULL),
          PYTHON("run", "torchy/run.py"), PYTHON("_bootstrap", "multiprocessing/process.py"),
          PYTHON("<module>", "<string>"));
    CHECK("<module>", "<module>", "-", true, PYTHON("synchronize", "site-packages/torch/cuda.py"),
          PYTHON("<module>", "<string>"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_stack_tells_nothing),
        cmocka_unit_test(a_static_runtime_is_not_the_users),
        cmocka_unit_test(launch_stubs_are_not_the_users),
        cmocka_unit_test(header_libraries_give_the_operation),
        cmocka_unit_test(a_line_is_preferred_to_a_bare_function),
        cmocka_unit_test(array_libraries_name_what_the_user_called),
        cmocka_unit_test(pytorch_operations_read_naturally),
        cmocka_unit_test(packages_are_not_the_users),
        cmocka_unit_test(profiler_traces_have_their_prefixes_cut),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
