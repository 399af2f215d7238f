/* The little of the CUDA driver API that the doctor calls. A test compares it
 * with cuda.h. */
#ifndef TRACECP_CLI_DOCTOR_DRIVER_H
#define TRACECP_CLI_DOCTOR_DRIVER_H

#include <stddef.h>

#include "tracecp/error.h"

#define TC_DRIVER_SONAME "libcuda.so.1"
#define TC_DRIVER_IS_STUB 34
#define TC_DRIVER_NO_DEVICE 100
#define TC_DRIVER_MISMATCH 803

struct CUctx_st;
struct CUmod_st;
struct CUfunc_st;
struct CUstream_st;

// clang-format off
#define TC_DRIVER_CALLS(X)                                                                        \
    X(cuInit, (unsigned flags))                                                                   \
    X(cuDriverGetVersion, (int *version))                                                         \
    X(cuGetErrorName, (unsigned code, const char **name))                                         \
    X(cuDeviceGetCount, (int *count))                                                             \
    X(cuDeviceGet, (int *device, int ordinal))                                                    \
    X(cuDeviceGetName, (char *name, int size, int device))                                        \
    X(cuDevicePrimaryCtxRetain, (struct CUctx_st **context, int device))                          \
    X(cuCtxSetCurrent, (struct CUctx_st *context))                                                \
    X(cuModuleLoadData, (struct CUmod_st **module, const void *image))                            \
    X(cuModuleGetFunction, (struct CUfunc_st **kernel, struct CUmod_st *module, const char *name))\
    X(cuMemAlloc_v2, (unsigned long long *address, size_t size))                                  \
    X(cuMemcpyDtoH_v2, (void *to, unsigned long long from, size_t size))                          \
    X(cuLaunchKernel, (struct CUfunc_st *kernel, unsigned, unsigned, unsigned, unsigned, unsigned,\
                       unsigned, unsigned, struct CUstream_st *, void **parameters, void **extra))
// clang-format on

struct tc_driver {
#define TC_DRIVER_POINTER(name, parameters) unsigned(*name) parameters;
    TC_DRIVER_CALLS(TC_DRIVER_POINTER)
};

bool tc_driver_open(struct tc_driver *driver, struct tc_error *error);

const char *tc_driver_error_name(const struct tc_driver *driver, unsigned code);

#endif
