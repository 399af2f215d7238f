/* The way to the driver, and kernels with the names of NCCL's. */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#include "tests/sim/nccl/internal.h"

static void *library;
static const struct sim_interface *driver;

static void open_driver(void)
{
    library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    driver = sim_open_driver();
    if (!driver)
        sim_violation("the simulated NCCL needs the simulated driver");
}

const struct sim_interface *nccl_driver(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_driver);
    return driver;
}

void *nccl_cuda_function(const char *name)
{
    nccl_driver();
    return dlsym(library, name);
}

CUcontext nccl_primary_context(int device)
{
    CUcontext context = NULL;
    if (CUDA(cuInit)(0) == CUDA_SUCCESS)
        CUDA(cuDevicePrimaryCtxRetain)(&context, device);
    return context;
}

/* NCCL has few kernels: one that is named for a sum of unsigned numbers does the others too. */
static void name_kernel(char *name, size_t size, const struct request *request)
{
    static const char *const types[] = {"u8",  "u8",  "u32", "u32",  "u64",    "u64",
                                        "f16", "f32", "f64", "bf16", "f8e4m3", "f8e5m2"};
    static const char *const functions[] = {"AllReduce", "Reduce", "ReduceScatter", "AllGather",
                                            "Broadcast"};
    char plain[64] = "ncclDevKernel_SendRecv";
    if (request->function <= REDUCE_SCATTER)
        snprintf(plain, sizeof plain, "ncclDevKernel_%s_Sum_%s_RING_LL",
                 functions[request->function], types[request->type]);
    else if (request->function <= BROADCAST)
        snprintf(plain, sizeof plain, "ncclDevKernel_%s_RING_LL", functions[request->function]);
    snprintf(name, size, "_Z%zu%s24ncclDevKernelArgsStorageILm4096EE", strlen(plain), plain);
}

CUfunction nccl_kernel_for(const struct request *request)
{
    static _Atomic(CUkernel) kernels[RECEIVE + 1][16];
    _Atomic(CUkernel) *known = &kernels[request->function][request->type];
    if (!*known) {
        char name[128], text[160];
        CUlibrary module;
        CUkernel kernel = NULL;
        name_kernel(name, sizeof name, request);
        snprintf(text, sizeof text, ".version 8.0 .entry %s", name);
        if (CUDA(cuLibraryLoadData)(&module, text, NULL, NULL, 0, NULL, NULL, 0) == CUDA_SUCCESS)
            CUDA(cuLibraryGetKernel)(&kernel, module, name);
        *known = kernel;
    }
    return (CUfunction)*known;
}
