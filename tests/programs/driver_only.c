/*
 * A read-back in a loop, with no runtime in the process. `linked` calls the driver's exported
 * functions; `fetched` gets them from cuGetProcAddress, as Triton, Numba and JAX do.
 */
#include <cuda.h>
#include <string.h>

#include "tests/programs/program.h"

static const char PTX[] = ".version 6.0\n"
                          ".target sm_50\n"
                          ".address_size 64\n"
                          ".visible .entry jit_spin_ns(.param .u64 ns)\n"
                          "{\n"
                          "    .reg .u64 %end, %now;\n"
                          "    .reg .pred %running;\n"
                          "    ld.param.u64 %end, [ns];\n"
                          "    mov.u64 %now, %globaltimer;\n"
                          "    add.u64 %end, %end, %now;\n"
                          "SPIN:\n"
                          "    mov.u64 %now, %globaltimer;\n"
                          "    setp.lt.u64 %running, %now, %end;\n"
                          "    @%running bra SPIN;\n"
                          "    ret;\n"
                          "}\n";

struct driver {
    __typeof__(cuLaunchKernel) *launch;
    __typeof__(cuMemcpyDtoH) *download;
};

static void *fetch(const char *name)
{
    void *function;
#if CUDA_VERSION >= 12000
    CHECK(cuGetProcAddress(name, &function, CUDA_VERSION, CU_GET_PROC_ADDRESS_DEFAULT, NULL));
#else
    CHECK(cuGetProcAddress(name, &function, CUDA_VERSION, CU_GET_PROC_ADDRESS_DEFAULT));
#endif
    return function;
}

static void iterate(const struct driver *driver, CUfunction kernel, CUdeviceptr flag)
{
    unsigned long long ns = 8 * MS;
    void *arguments[] = {&ns};
    for (int step = 0; step < 10; step++) {
        int done;
        CHECK(driver->launch(kernel, 1, 1, 1, 1, 1, 1, 0, NULL, arguments, NULL));
        CHECK(driver->download(&done, flag, sizeof done)); // site: flag
        host_work(10 * MS);
    }
}

int main(int argc, char **argv)
{
    CUdevice device;
    CUcontext context;
    CUmodule module;
    CUfunction kernel;
    CUdeviceptr flag;
    CHECK(cuInit(0));
    CHECK(cuDeviceGet(&device, 0));
    CHECK(cuDevicePrimaryCtxRetain(&context, device));
    CHECK(cuCtxSetCurrent(context));
    CHECK(cuModuleLoadData(&module, PTX));
    CHECK(cuModuleGetFunction(&kernel, module, "jit_spin_ns"));
    CHECK(cuMemAlloc(&flag, sizeof(int)));

    struct driver driver = {cuLaunchKernel, cuMemcpyDtoH};
    if (argc == 2 && strcmp(argv[1], "fetched") == 0)
        driver = (struct driver){fetch("cuLaunchKernel"), fetch("cuMemcpyDtoH")};
    iterate(&driver, kernel, flag);

    CHECK(cuMemFree(flag));
    CHECK(cuModuleUnload(module));
    CHECK(cuDevicePrimaryCtxRelease(device));
    return 0;
}
