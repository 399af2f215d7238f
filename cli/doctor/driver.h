/* The little of the CUDA driver API that the doctor calls. A test compares it
 * with cuda.h. */
#ifndef TRACECP_CLI_DOCTOR_DRIVER_H
#define TRACECP_CLI_DOCTOR_DRIVER_H

#include <stddef.h>

#include "common/error.h"

#define TC_DRIVER_SONAME "libcuda.so.1"
#define TC_DRIVER_IS_STUB 34
#define TC_DRIVER_NO_DEVICE 100
#define TC_DRIVER_MISMATCH 803
#define TC_ATTRIBUTE_MAJOR 75
#define TC_ATTRIBUTE_MPS 133
#define TC_DRIVER_NON_BLOCKING 1
#define TC_DRIVER_NO_TIMING 2

struct CUctx_st;
struct CUmod_st;
struct CUfunc_st;
struct CUstream_st;
struct CUevent_st;
struct CUgraph_st;
struct CUgraphExec_st;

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
    X(cuDeviceGetAttribute, (int *value, unsigned attribute, int device))                         \
    X(cuMemAllocHost_v2, (void **address, size_t size))                                           \
    X(cuStreamCreate, (struct CUstream_st **stream, unsigned flags))                              \
    X(cuStreamSynchronize, (struct CUstream_st *stream))                                          \
    X(cuStreamWaitEvent, (struct CUstream_st *stream, struct CUevent_st *event, unsigned flags))  \
    X(cuStreamBeginCapture_v2, (struct CUstream_st *stream, unsigned mode))                       \
    X(cuStreamEndCapture, (struct CUstream_st *stream, struct CUgraph_st **graph))                \
    X(cuEventCreate, (struct CUevent_st **event, unsigned flags))                                 \
    X(cuEventRecord, (struct CUevent_st *event, struct CUstream_st *stream))                      \
    X(cuGraphInstantiateWithFlags, (struct CUgraphExec_st **, struct CUgraph_st *,                \
                                    unsigned long long flags))                                    \
    X(cuGraphLaunch, (struct CUgraphExec_st *graph, struct CUstream_st *stream))                  \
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
