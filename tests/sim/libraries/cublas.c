/* As much of cuBLAS and cuBLASLt as matrix products need. */
#include "tests/sim/libraries/library.h"

enum {
    EXECUTION_FAILED = 13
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

static int multiply(CUstream stream, double products)
{
    static CUkernel kernel;
    return sim_compute(&kernel, "gemm_spin_ns", stream, products) ? SUCCESS : EXECUTION_FAILED;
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

SETS_STREAM(cublasSetStream_v2)

SIM_EXPORT int cublasLtMatrixLayoutCreate(struct layout **layout, SIM_UNUSED int type,
                                          uint64_t rows, uint64_t columns)
// clang-format on
{
    *layout = sim_allocate(sizeof **layout);
    **layout = (struct layout){rows, columns};
    return SUCCESS;
}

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
