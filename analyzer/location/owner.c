#include "analyzer/location/owner.h"

#include <stdio.h>

#include "analyzer/location/text.h"
#include "common/array.h"

enum test {
    FUNCTION_IS,
    FUNCTION_STARTS,
    FUNCTION_HAS,
    FILE_STARTS,
    FILE_HAS,
    FILE_ENDS,
    /* The first part of a relative path: the PyTorch profiler cuts sys.path off its files. */
    IMPORTED_AS,
    MODULE_STARTS,
    MODULE_HAS,
    MODULE_NAME_STARTS
};

struct rule {
    enum tc_owner owner;
    enum test test;
    const char *const *patterns;
};

#define ANY_OF(...) ((const char *const[]){__VA_ARGS__, NULL})

/* The first rule that matches decides. */
static const struct rule native_rules[] = {
    {TC_OWNER_CUDA, MODULE_NAME_STARTS,
     ANY_OF("libtracecp", "libcudart", "libcuda.so", "libcupti", "libnvidia-")},
    {TC_OWNER_CUDA, FUNCTION_STARTS,
     ANY_OF("libcudart_static_", "__cudart", "cudart::", "__cudaLaunchKernel")},
    {TC_OWNER_CUDA, FILE_ENDS, ANY_OF("/cuda_runtime.h", "/cuda_runtime_api.h")},
    {TC_OWNER_LAUNCH_STUB, FUNCTION_HAS, ANY_OF("__device_stub_")},
    {TC_OWNER_SYSTEM, FILE_ENDS, ANY_OF(".cudafe1.stub.c")},

    {TC_OWNER_PYTORCH, MODULE_NAME_STARTS, ANY_OF("libtorch", "libc10")},
    {TC_OWNER_PYTORCH, FUNCTION_STARTS, ANY_OF("at::", "c10::", "torch::")},
    {TC_OWNER_PYTORCH, FILE_HAS, ANY_OF("/include/ATen/", "/include/c10/", "/include/torch/")},

    {TC_OWNER_CUDA_LIBRARY, MODULE_NAME_STARTS,
     ANY_OF("libcublas", "libcudnn", "libcufft", "libcurand", "libcusolver", "libcusparse",
            "libcutensor", "libcufile", "libnccl", "libnpp", "libnvinfer", "libnvjpeg")},
    {TC_OWNER_CUDA_LIBRARY, FUNCTION_STARTS, ANY_OF("thrust::", "cub::")},
    {TC_OWNER_CUDA_LIBRARY, FILE_HAS,
     ANY_OF("/include/thrust/", "/cccl/thrust/", "/thrust/detail/", "/thrust/system/",
            "/include/cub/", "/cccl/cub/", "/cub/device/")},

    {TC_OWNER_SYSTEM, MODULE_NAME_STARTS,
     ANY_OF("libc.so", "libc-2.", "libpthread", "libdl.so", "ld-linux", "libstdc++", "libc++",
            "libgcc_s", "libgomp", "libomp", "libffi", "libpython", "python2", "python3")},
    {TC_OWNER_SYSTEM, MODULE_HAS, ANY_OF("/lib-dynload/")},
    {TC_OWNER_SYSTEM, FUNCTION_IS, ANY_OF("_start", "__libc_csu_init")},
    {TC_OWNER_SYSTEM, FUNCTION_STARTS,
     ANY_OF("std::", "__gnu_cxx::", "cuda::std::", "cuda::__", "pybind11::", "nanobind::")},
    {TC_OWNER_SYSTEM, FILE_HAS,
     ANY_OF("/include/c++/", "/include/crt/", "/cccl/cuda/", "/include/cuda/std/",
            "/include/cuda/__", "/include/nvtx3/", "/include/pybind11/")},

    {TC_OWNER_PACKAGE, MODULE_HAS, ANY_OF("/site-packages/", "/dist-packages/")},
    {TC_OWNER_PACKAGE, MODULE_STARTS, ANY_OF("/usr/lib/", "/usr/lib64/", "/lib/", "/lib64/")},
    {TC_OWNER_PACKAGE, FILE_STARTS, ANY_OF("/usr/include/")},
};

static const struct rule python_rules[] = {
    {TC_OWNER_PYTORCH, FILE_HAS,
     ANY_OF("-packages/torch/", "/pytorch/torch/", "/torchinductor_", "<eval_with_key>")},
    {TC_OWNER_PYTORCH, IMPORTED_AS, ANY_OF("torch")},
    {TC_OWNER_PYTORCH, FUNCTION_STARTS, ANY_OF("nn.Module: ")},

    {TC_OWNER_PACKAGE, FILE_HAS, ANY_OF("site-packages/", "dist-packages/")},
    /* Generated code, or that of `python -c`: the user's only if nothing better is. */
    {TC_OWNER_PACKAGE, FILE_STARTS, ANY_OF("<string>")},
    {TC_OWNER_PACKAGE, IMPORTED_AS,
     ANY_OF("IPython", "PIL", "_pytest", "absl", "accelerate", "apex", "bitsandbytes", "click",
            "cupy", "cupyx", "deepspeed", "diffusers", "einops", "fbgemm_gpu", "fire", "flash_attn",
            "flashinfer", "functorch", "huggingface_hub", "hydra", "ipykernel", "jax", "lightning",
            "lightning_fabric", "lightning_utilities", "numba", "numba_cuda", "numpy", "pandas",
            "peft", "pluggy", "pytorch_lightning", "ray", "safetensors", "scipy",
            "sentence_transformers", "sglang", "sklearn", "timm", "torch_geometric", "torchaudio",
            "torchmetrics", "torchrec", "torchvision", "tornado", "tqdm", "traitlets",
            "transformer_engine", "transformers", "triton", "trl", "typer", "typing_extensions.py",
            "vllm", "wandb", "xformers")},

    {TC_OWNER_SYSTEM, FILE_STARTS, ANY_OF("<frozen ", "<built-in")},
    {TC_OWNER_SYSTEM, FILE_HAS, ANY_OF("/lib/python3", "/lib64/python3")},
    {TC_OWNER_SYSTEM, IMPORTED_AS,
     ANY_OF("_collections_abc.py", "_weakrefset.py", "abc.py", "asyncio", "cProfile.py",
            "collections", "concurrent", "contextlib.py", "copy.py", "copyreg.py", "ctypes",
            "dataclasses.py", "enum.py", "functools.py", "importlib", "inspect.py", "json",
            "logging", "multiprocessing", "pathlib.py", "pickle.py", "pprint.py", "queue.py",
            "runpy.py", "threading.py", "timeit.py", "typing.py", "unittest", "warnings.py")},
};

static bool is_imported_as(const char *file, const char *name)
{
    size_t length = strlen(name);

    return tc_starts_with(file, name) && (file[length] == '/' || file[length] == '\0');
}

static bool passes(const struct tc_frame_view *frame, enum test test, const char *pattern)
{
    switch (test) {
    case FUNCTION_IS:
        return frame->function && strcmp(frame->function, pattern) == 0;
    case FUNCTION_STARTS:
        return tc_starts_with(frame->function, pattern);
    case FUNCTION_HAS:
        return tc_contains(frame->function, pattern);
    case FILE_STARTS:
        return tc_starts_with(frame->file, pattern);
    case FILE_HAS:
        return tc_contains(frame->file, pattern);
    case FILE_ENDS:
        return tc_ends_with(frame->file, pattern);
    case IMPORTED_AS:
        return is_imported_as(frame->file, pattern);
    case MODULE_STARTS:
        return tc_starts_with(frame->module, pattern);
    case MODULE_HAS:
        return tc_contains(frame->module, pattern);
    case MODULE_NAME_STARTS:
        return tc_starts_with(tc_base_name(frame->module), pattern);
    }
    return false;
}

static enum tc_owner by_rules(const struct tc_frame_view *frame, const struct rule *rules,
                              size_t count)
{
    for (const struct rule *rule = rules; rule < rules + count; rule++)
        for (const char *const *pattern = rule->patterns; *pattern; pattern++)
            if (passes(frame, rule->test, *pattern))
                return rule->owner;
    return TC_OWNER_USER;
}

/* The few lines that pip puts in bin/ to start a package's command. */
static bool is_entry_script(const char *file)
{
    const char *name = tc_base_name(file);

    return name - file >= 5 && tc_starts_with(name - 5, "/bin/") && !strchr(name, '.');
}

/* cuda_runtime.h wraps some calls in templates of the same name. */
static bool is_cuda_call(const char *function)
{
    char name[64];

    if (!tc_starts_with(function, "cu"))
        return false;
    (void)snprintf(name, sizeof name, "%.*s", (int)strcspn(function, "<("), function);
    return tc_role_of(name) != TC_ROLE_UNKNOWN;
}

enum tc_owner tc_owner_of(const struct tc_frame_view *frame)
{
    if (frame->is_python) {
        enum tc_owner owner = by_rules(frame, python_rules, TC_LENGTH(python_rules));
        bool has_no_code = !frame->file || is_entry_script(frame->file);

        return owner == TC_OWNER_USER && has_no_code ? TC_OWNER_SYSTEM : owner;
    }
    /* A static runtime sits in the user's own module, and only its entry points have a name. */
    if (is_cuda_call(frame->function))
        return TC_OWNER_CUDA;
    if (!frame->function && !frame->module)
        return TC_OWNER_SYSTEM; /* code made at run time */
    return by_rules(frame, native_rules, TC_LENGTH(native_rules));
}

/* Leaves `name` at the last part of a qualified name, and gives its length without arguments. */
static int unqualified(const char **name)
{
    static const char anonymous[] = "(anonymous namespace)";

    for (;;) {
        size_t length =
            tc_starts_with(*name, anonymous) ? sizeof anonymous - 1 : strcspn(*name, ":<(");
        if (!tc_starts_with(*name + length, "::"))
            return (int)TC_MIN(length, 200);
        *name += length + 2;
    }
}

bool tc_is_kernel_of_stub(const char *function, const char *stub)
{
    char mangled[256], wrapper[256];

    if (!function)
        return false;
    int length = unqualified(&function);
    (void)snprintf(mangled, sizeof mangled, "%d%.*s", length, length, function);
    (void)snprintf(wrapper, sizeof wrapper, "__device_stub_%.*s<", length, function);
    return length > 0 && (tc_contains(stub, mangled) || tc_contains(stub, wrapper));
}
