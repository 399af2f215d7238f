/* The life of a communicator. Set-up always blocks, whatever the configuration asks for. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/sim/nccl/internal.h"

struct joining {
    ncclComm_t comm, parent, *answer;
    const struct split *split; /* the parent's own entry */
};

static ncclComm_t new_communicator(CUcontext context)
{
    ncclComm_t comm = sim_allocate(sizeof *comm);
    comm->context = context;
    CUDA(cuCtxPushCurrent_v2)(context);
    CUDA(cuCtxGetDevice)(&comm->device);
    CUDA(cuEventCreate)(&comm->last_kernel, CU_EVENT_DISABLE_TIMING);
    CUDA(cuEventCreate)(&comm->between_streams, CU_EVENT_DISABLE_TIMING);
    CUDA(cuCtxPopCurrent_v2)(&context);
    return comm;
}

static ncclResult_t join(void *argument)
{
    ncclComm_t comm = ((struct joining *)argument)->comm;
    if (!comm->shared)
        TRY(nccl_enter_place(comm));
    if (comm->shared->joined < comm->size)
        return ncclInProgress;
    comm->hash = comm->address.hash;
    nccl_start_progress(comm);
    return ncclSuccess;
}

static ncclResult_t set_up(ncclResult_t (*step)(void *argument), struct joining joining)
{
    nccl_begin_group();
    nccl_add_set_up(step, memcpy(sim_allocate(sizeof joining), &joining, sizeof joining));
    return nccl_end_group();
}

static ncclResult_t initialize(ncclComm_t *answer, int size, const void *id, int rank,
                               CUcontext context)
{
    if (!answer || rank < 0 || rank >= size || size > MOST_RANKS)
        return ncclInvalidArgument;
    if (!context)
        return ncclUnhandledCudaError;
    ncclComm_t comm = *answer = new_communicator(context);
    comm->rank = rank;
    comm->size = size;
    memcpy(&comm->address, id, sizeof comm->address);
    return set_up(join, (struct joining){comm});
}

static ncclResult_t initialize_rank(const char *name, ncclComm_t *answer, int size,
                                    const ncclUniqueId *id, int rank)
{
    CUcontext context = NULL;
    nccl_push(name);
    CUDA(cuCtxGetCurrent)(&context);
    ncclResult_t result =
        initialize(answer, size, id, rank, context ? context : nccl_primary_context(0));
    nccl_pop_init(result == ncclSuccess ? *answer : NULL);
    return result;
}

/* Its descriptor stays open, as the real one's root thread stays to be found. */
SIM_EXPORT ncclResult_t ncclGetUniqueId(ncclUniqueId *uniqueId)
{
    struct address address;
    TRY(uniqueId ? nccl_create_place(&address) : ncclInvalidArgument);
    memcpy(memset(uniqueId, 0, sizeof *uniqueId), &address, sizeof address);
    return ncclSuccess;
}

SIM_EXPORT ncclResult_t ncclCommInitRank(ncclComm_t *comm, int nranks, ncclUniqueId commId,
                                         int rank)
{
    return initialize_rank(__func__, comm, nranks, &commId, rank);
}

SIM_EXPORT ncclResult_t ncclCommInitRankConfig(ncclComm_t *comm, int nranks, ncclUniqueId commId,
                                               int rank, SIM_UNUSED ncclConfig_t *config)
{
    return initialize_rank(__func__, comm, nranks, &commId, rank);
}

SIM_EXPORT ncclResult_t ncclCommInitRankScalable(ncclComm_t *newcomm, int nranks, int myrank,
                                                 SIM_UNUSED int nId, ncclUniqueId *commIds,
                                                 SIM_UNUSED ncclConfig_t *config)
{
    return initialize_rank(__func__, newcomm, nranks, commIds, myrank);
}

SIM_EXPORT ncclResult_t ncclCommInitAll(ncclComm_t *comm, int ndev, const int *devlist)
{
    struct address address;
    nccl_push(__func__);
    ncclResult_t result = comm && ndev > 0 ? nccl_create_place(&address) : ncclInvalidArgument;
    for (int i = 0; i < ndev && result == ncclSuccess; i++)
        result = nccl_primary_context(devlist ? devlist[i] : i) ? result : ncclInvalidArgument;
    nccl_begin_group();
    for (int i = 0; i < ndev && result == ncclSuccess; i++)
        result =
            initialize(&comm[i], ndev, &address, i, nccl_primary_context(devlist ? devlist[i] : i));
    ncclResult_t joined = nccl_end_group();
    result = result == ncclSuccess ? joined : result;
    nccl_pop_init_all(result == ncclSuccess ? comm[0] : NULL, ndev);
    return result;
}

/* Those of one color are ordered by key, and meet in the place that their first has offered. */
static ncclResult_t choose_members(const struct joining *joining)
{
    const struct split *own = joining->split;
    ncclComm_t parent = joining->parent, child = joining->comm;
    struct member *members = parent->shared->members;
    for (int i = 0; i < parent->size; i++)
        if (members[i].splits[own->number % 2].number < own->number)
            return ncclInProgress;
    for (int i = parent->size - 1; child && i >= 0; i--) {
        const struct split *other = &members[i].splits[own->number % 2];
        if (other->color != own->color)
            continue;
        child->size++;
        child->rank += other->key < own->key || (other->key == own->key && i < parent->rank);
        child->address = other->offer;
    }
    return ncclSuccess;
}

static ncclResult_t split_off(void *argument)
{
    struct joining *joining = argument;
    if (!joining->comm || !joining->comm->size)
        TRY(choose_members(joining));
    if (joining->comm)
        TRY(join(joining));
    close(joining->split->offer.file);
    *joining->answer = joining->comm;
    return ncclSuccess;
}

SIM_EXPORT ncclResult_t ncclCommSplit(ncclComm_t comm, int color, int key, ncclComm_t *newcomm,
                                      SIM_UNUSED ncclConfig_t *config)
{
    if (!comm || !comm->hash || !newcomm)
        return ncclInvalidArgument;
    struct split *split = &comm->shared->members[comm->rank].splits[++comm->split_count % 2];
    TRY(nccl_create_place(&split->offer));
    nccl_push(__func__);
    split->color = color;
    split->key = key;
    split->number = comm->split_count;
    *newcomm = NULL;
    ncclComm_t child = color == NCCL_SPLIT_NOCOLOR ? NULL : new_communicator(comm->context);
    ncclResult_t result = set_up(split_off, (struct joining){child, comm, newcomm, split});
    nccl_pop_split(*newcomm, comm, color, key);
    return result;
}

static ncclResult_t end(const char *name, ncclComm_t comm, bool aborts)
{
    if (!comm || !comm->hash)
        return ncclSuccess;
    nccl_push_ending(name, comm);
    comm->aborted = aborts;
    nccl_ring(comm, comm->rank);
    CUDA(cuEventSynchronize)(comm->last_kernel);
    nccl_stop_progress(comm);
    nccl_leave_place(comm);
    free(comm);
    nccl_pop();
    return ncclSuccess;
}

SIM_EXPORT ncclResult_t ncclCommDestroy(ncclComm_t comm)
{
    return end(__func__, comm, false);
}

SIM_EXPORT ncclResult_t ncclCommAbort(ncclComm_t comm)
{
    return end(__func__, comm, true);
}

SIM_EXPORT ncclResult_t ncclCommFinalize(ncclComm_t comm)
{
    return comm && CUDA(cuEventSynchronize)(comm->last_kernel) != CUDA_SUCCESS
               ? ncclUnhandledCudaError
               : ncclSuccess;
}

#define ANSWER(pointer, value) \
    (comm && (pointer) ? (*(pointer) = (value), ncclSuccess) : ncclInvalidArgument)

SIM_EXPORT ncclResult_t ncclCommCount(ncclComm_t comm, int *count)
{
    return ANSWER(count, comm->size);
}

SIM_EXPORT ncclResult_t ncclCommUserRank(ncclComm_t comm, int *rank)
{
    return ANSWER(rank, comm->rank);
}

SIM_EXPORT ncclResult_t ncclCommCuDevice(ncclComm_t comm, int *device)
{
    return ANSWER(device, comm->device);
}

SIM_EXPORT ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t *asyncError)
{
    return ANSWER(asyncError, ncclSuccess);
}

SIM_EXPORT ncclResult_t ncclCommRegister(ncclComm_t comm, void *buff, SIM_UNUSED size_t size,
                                         void **handle)
{
    return ANSWER(handle, buff);
}

SIM_EXPORT ncclResult_t ncclCommDeregister(ncclComm_t comm, SIM_UNUSED void *handle)
{
    return comm ? ncclSuccess : ncclInvalidArgument;
}

SIM_EXPORT ncclResult_t ncclGetVersion(int *version)
{
    return version ? (*version = nccl_version(), ncclSuccess) : ncclInvalidArgument;
}

SIM_EXPORT const char *ncclGetErrorString(ncclResult_t result)
{
    static const char *const texts[] = {
        "no error",       "unhandled cuda error", "unhandled system error",
        "internal error", "invalid argument",     "invalid usage"};
    return (size_t)result < SIM_COUNT(texts) ? texts[result] : "unknown result code";
}

SIM_EXPORT const char *ncclGetLastError(SIM_UNUSED ncclComm_t comm)
{
    return "";
}
