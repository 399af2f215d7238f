/* As much of cuBLAS and cuBLASLt as PyTorch's matrix products need. NVIDIA's own refuse the
 * simulated driver. Like them, this launches where no wrapper of the runtime can see it. The
 * toolkit's cuBLAS headers are optional, so the few types needed are spelled out here. */
#include <pthread.h>
#include <stdlib.h>

#include "tests/sim/common/interface.h"

#include "driver_api.h"

enum {
    SUCCESS = 0,
    EXECUTION_FAILED = 13,
    OPERATIONS_PER_NS = 20000,
    SHORTEST_NS = 3000
};

struct handle {
    CUstream stream;
};

struct layout {
    uint64_t rows, columns;
};

struct heuristic {
    uint64_t algorithm[8];
    size_t workspace_size;
    int status;
    float waves;
    int reserved[4];
};

static const struct sim_driver_api *driver;
static CUkernel kernel;

static void load_kernel(void)
{
    static const char code[] = ".version 8.0\n.entry gemm_spin_ns";
    CUlibrary library;
    driver = sim_open_driver()->api;
    if (!driver->call_cuLibraryLoadData[0](&library, code, NULL, NULL, 0, NULL, NULL, 0))
        driver->call_cuLibraryGetKernel[0](&kernel, library, "gemm_spin_ns");
}

static int multiply(CUstream stream, double products)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    unsigned long long nanoseconds = SHORTEST_NS + (uint64_t)(2 * products / OPERATIONS_PER_NS);
    void *arguments[] = {&nanoseconds};
    pthread_once(&once, load_kernel);
    CUresult result = driver->call_cuLaunchKernel[0]((CUfunction)kernel, 1, 1, 1, 128, 1, 1, 0,
                                                     stream, arguments, NULL);
    return result == CUDA_SUCCESS ? SUCCESS : EXECUTION_FAILED;
}

/* Each function names its arguments only as far as it uses them. */
#define SUCCEEDS(name)        \
    SIM_EXPORT int name(void) \
    {                         \
        return SUCCESS;       \
    }
#define CREATES(name)                            \
    SIM_EXPORT int name(struct handle **handle)  \
    {                                            \
        *handle = sim_allocate(sizeof **handle); \
        return SUCCESS;                          \
    }
#define DESTROYS(name)                \
    SIM_EXPORT int name(void *object) \
    {                                 \
        free(object);                 \
        return SUCCESS;               \
    }
#define GETS_ZERO(name)                                      \
    SIM_EXPORT int name(SIM_UNUSED void *handle, int *value) \
    {                                                        \
        *value = 0;                                          \
        return SUCCESS;                                      \
    }
#define GEMM(name)                                                                               \
    SIM_EXPORT int name(struct handle *handle, SIM_UNUSED int a, SIM_UNUSED int b, int m, int n, \
                        int k)                                                                   \
    {                                                                                            \
        return multiply(handle->stream, (double)m * n * k);                                      \
    }
#define GEMV(name)                                                             \
    SIM_EXPORT int name(struct handle *handle, SIM_UNUSED int a, int m, int n) \
    {                                                                          \
        return multiply(handle->stream, (double)m * n);                        \
    }
#define DOT(name)                                     \
    SIM_EXPORT int name(struct handle *handle, int n) \
    {                                                 \
        return multiply(handle->stream, n);           \
    }

// clang-format off
CREATES(cublasCreate_v2) CREATES(cublasLtCreate)
CREATES(cublasLtMatmulDescCreate) CREATES(cublasLtMatmulPreferenceCreate)
DESTROYS(cublasDestroy_v2) DESTROYS(cublasLtDestroy) DESTROYS(cublasLtMatrixLayoutDestroy)
DESTROYS(cublasLtMatmulDescDestroy) DESTROYS(cublasLtMatmulPreferenceDestroy)
SUCCEEDS(cublasSetMathMode) SUCCEEDS(cublasSetPointerMode_v2) SUCCEEDS(cublasSetWorkspace_v2)
SUCCEEDS(cublasSetSmCountTarget) SUCCEEDS(cublasLtMatrixLayoutSetAttribute)
SUCCEEDS(cublasLtMatmulDescSetAttribute) SUCCEEDS(cublasLtMatmulPreferenceSetAttribute)
GETS_ZERO(cublasGetMathMode) GETS_ZERO(cublasGetPointerMode_v2)
GEMM(cublasSgemm_v2) GEMM(cublasDgemm_v2) GEMM(cublasSgemmEx) GEMM(cublasGemmEx)
GEMM(cublasSgemmStridedBatched) GEMM(cublasDgemmStridedBatched) GEMM(cublasGemmStridedBatchedEx)
GEMV(cublasSgemv_v2) GEMV(cublasDgemv_v2)
DOT(cublasSdot_v2) DOT(cublasDdot_v2) DOT(cublasDotEx)

SIM_EXPORT int cublasSetStream_v2(struct handle *handle, CUstream stream)
// clang-format on
{
    handle->stream = stream;
    return SUCCESS;
}

SIM_EXPORT size_t cublasLtGetVersion(void)
{
    return 130000;
}

SIM_EXPORT int cublasLtMatrixLayoutCreate(struct layout **layout, SIM_UNUSED int type,
                                          uint64_t rows, uint64_t columns)
{
    *layout = sim_allocate(sizeof **layout);
    **layout = (struct layout){rows, columns};
    return SUCCESS;
}

#define IGNORED(name) SIM_UNUSED const void *name

SIM_EXPORT int cublasLtMatmulAlgoGetHeuristic(IGNORED(handle), IGNORED(operation), IGNORED(a),
                                              IGNORED(b), IGNORED(c), IGNORED(d),
                                              IGNORED(preference), SIM_UNUSED int wanted,
                                              struct heuristic *results, int *found)
{
    *results = (struct heuristic){.waves = 1};
    *found = 1;
    return SUCCESS;
}

SIM_EXPORT int cublasLtMatmul(IGNORED(handle), IGNORED(operation), IGNORED(alpha), IGNORED(a),
                              const struct layout *a_layout, IGNORED(b), IGNORED(b_layout),
                              IGNORED(beta), IGNORED(c), IGNORED(c_layout), IGNORED(d),
                              const struct layout *d_layout, IGNORED(algorithm), IGNORED(workspace),
                              SIM_UNUSED size_t workspace_size, CUstream stream)
{
    return multiply(stream,
                    (double)a_layout->rows * (double)a_layout->columns * (double)d_layout->columns);
}
