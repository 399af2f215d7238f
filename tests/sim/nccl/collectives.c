/* The calls that communicate. */
#include "tests/sim/nccl/internal.h"

static ncclResult_t check(const struct request *request)
{
    if (!request->comm || !request->comm->hash || !nccl_type_size(request->type) ||
        request->other < 0 || request->other >= request->comm->size)
        return ncclInvalidArgument;
    if (request->function <= REDUCE_SCATTER && !nccl_can_reduce(request->type, request->operator))
        sim_not_simulated("this reduction");
    else if (nccl_input_bytes(request) > OUTBOX_BYTES)
        sim_not_simulated("a message of over 1 GiB");
    else
        return ncclSuccess;
    return ncclInvalidArgument;
}

static ncclResult_t call(const char *name, struct request request)
{
    nccl_push_request(name, &request);
    ncclResult_t result = check(&request);
    if (result == ncclSuccess && (request.count > 0 || request.function >= SEND)) {
        nccl_begin_group();
        nccl_add_request(&request);
        result = nccl_end_group();
    }
    nccl_pop();
    return result;
}

#define CALL(function, input, output, count, operator, other)                                  \
    call(__func__, (struct request){function, input, output, count, datatype, operator, other, \
                                    comm, stream})

SIM_EXPORT ncclResult_t ncclAllReduce(const void *sendbuff, void *recvbuff, size_t count,
                                      ncclDataType_t datatype, ncclRedOp_t op, ncclComm_t comm,
                                      cudaStream_t stream)
{
    return CALL(ALL_REDUCE, sendbuff, recvbuff, count, op, 0);
}

SIM_EXPORT ncclResult_t ncclReduce(const void *sendbuff, void *recvbuff, size_t count,
                                   ncclDataType_t datatype, ncclRedOp_t op, int root,
                                   ncclComm_t comm, cudaStream_t stream)
{
    return CALL(REDUCE, sendbuff, recvbuff, count, op, root);
}

SIM_EXPORT ncclResult_t ncclReduceScatter(const void *sendbuff, void *recvbuff, size_t recvcount,
                                          ncclDataType_t datatype, ncclRedOp_t op, ncclComm_t comm,
                                          cudaStream_t stream)
{
    return CALL(REDUCE_SCATTER, sendbuff, recvbuff, recvcount, op, 0);
}

SIM_EXPORT ncclResult_t ncclAllGather(const void *sendbuff, void *recvbuff, size_t sendcount,
                                      ncclDataType_t datatype, ncclComm_t comm, cudaStream_t stream)
{
    return CALL(ALL_GATHER, sendbuff, recvbuff, sendcount, ncclSum, 0);
}

SIM_EXPORT ncclResult_t ncclBroadcast(const void *sendbuff, void *recvbuff, size_t count,
                                      ncclDataType_t datatype, int root, ncclComm_t comm,
                                      cudaStream_t stream)
{
    return CALL(BROADCAST, sendbuff, recvbuff, count, ncclSum, root);
}

SIM_EXPORT ncclResult_t ncclAlltoAll(const void *sendbuff, void *recvbuff, size_t count,
                                     ncclDataType_t datatype, ncclComm_t comm, cudaStream_t stream)
{
    return CALL(ALL_TO_ALL, sendbuff, recvbuff, count, ncclSum, 0);
}

SIM_EXPORT ncclResult_t ncclGather(const void *sendbuff, void *recvbuff, size_t count,
                                   ncclDataType_t datatype, int root, ncclComm_t comm,
                                   cudaStream_t stream)
{
    return CALL(GATHER, sendbuff, recvbuff, count, ncclSum, root);
}

SIM_EXPORT ncclResult_t ncclScatter(const void *sendbuff, void *recvbuff, size_t count,
                                    ncclDataType_t datatype, int root, ncclComm_t comm,
                                    cudaStream_t stream)
{
    return CALL(SCATTER, sendbuff, recvbuff, count, ncclSum, root);
}

SIM_EXPORT ncclResult_t ncclSend(const void *sendbuff, size_t count, ncclDataType_t datatype,
                                 int peer, ncclComm_t comm, cudaStream_t stream)
{
    return CALL(SEND, sendbuff, NULL, count, ncclSum, peer);
}

SIM_EXPORT ncclResult_t ncclRecv(void *recvbuff, size_t count, ncclDataType_t datatype, int peer,
                                 ncclComm_t comm, cudaStream_t stream)
{
    return CALL(RECEIVE, NULL, recvbuff, count, ncclSum, peer);
}

SIM_EXPORT ncclResult_t ncclBcast(void *buff, size_t count, ncclDataType_t datatype, int root,
                                  ncclComm_t comm, cudaStream_t stream)
{
    return ncclBroadcast(buff, buff, count, datatype, root, comm, stream);
}
