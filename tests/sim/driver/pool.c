/* Memory pools keep no memory of their own here, so one handle serves for all. */
#include "tests/sim/driver/driver.h"

static char pool;

static CUresult pool_of(CUmemoryPool *answer, CUdevice device)
{
    TRY(sim_check_device(device));
    return ANSWER(answer, (CUmemoryPool)&pool);
}

DRIVER_CALL(cuDeviceGetDefaultMemPool)
{
    return pool_of(p->pool_out, p->dev);
}

DRIVER_CALL(cuDeviceGetMemPool)
{
    return pool_of(p->pool, p->dev);
}

DRIVER_CALL(cuMemPoolSetAttribute)
{
    return p->pool && p->value ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

DRIVER_CALL(cuMemPoolGetAttribute)
{
    if (!p->pool)
        return CUDA_ERROR_INVALID_VALUE;
    return p->attr < CU_MEMPOOL_ATTR_RELEASE_THRESHOLD ? ANSWER((int *)p->value, 1)
                                                       : ANSWER((cuuint64_t *)p->value, 0);
}
