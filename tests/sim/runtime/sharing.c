/* What the runtime shares with other processes and APIs. */
#include <string.h>

#include "tests/sim/runtime/runtime.h"

RUNTIME_CALL(cudaIpcGetEventHandle_v4010)
{
    FORWARD(cuIpcGetEventHandle, (CUipcEventHandle *)p->handle, p->event);
}

RUNTIME_CALL(cudaIpcOpenEventHandle_v4010)
{
    CUipcEventHandle handle;
    memcpy(&handle, &p->handle, sizeof handle);
    FORWARD(cuIpcOpenEventHandle, p->event, handle);
}

RUNTIME_CALL(cudaImportExternalSemaphore_v10000)
{
    FORWARD(cuImportExternalSemaphore, (CUexternalSemaphore *)p->extSem_out,
            (const CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC *)p->semHandleDesc);
}

RUNTIME_CALL(cudaDestroyExternalSemaphore_v10000)
{
    FORWARD(cuDestroyExternalSemaphore, (CUexternalSemaphore)p->extSem);
}

RUNTIME_CALL(cudaSignalExternalSemaphoresAsync_v11020)
{
    FORWARD(cuSignalExternalSemaphoresAsync, (const CUexternalSemaphore *)p->extSemArray,
            (const CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS *)p->paramsArray, p->numExtSems,
            p->stream);
}

RUNTIME_CALL(cudaWaitExternalSemaphoresAsync_v11020)
{
    FORWARD(cuWaitExternalSemaphoresAsync, (const CUexternalSemaphore *)p->extSemArray,
            (const CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS *)p->paramsArray, p->numExtSems, p->stream);
}
