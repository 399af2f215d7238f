/* The simulated NCCL. Its ranks meet in shared memory; see README.md. */
#ifndef SIM_NCCL_INTERNAL_H
#define SIM_NCCL_INTERNAL_H

#include <nccl.h>
#include <pthread.h>
#include <stdatomic.h>

#include "tests/sim/common/interface.h"

#define TRY(call)                      \
    do {                               \
        ncclResult_t failure = (call); \
        if (failure != ncclSuccess)    \
            return failure;            \
    } while (0)

enum {
    MOST_RANKS = 64,
    /* Of address space; only what a message touches takes memory. */
    OUTBOX_BYTES = 1 << 30
};

enum function {
    ALL_REDUCE,
    REDUCE,
    REDUCE_SCATTER,
    ALL_GATHER,
    BROADCAST,
    ALL_TO_ALL,
    GATHER,
    SCATTER,
    SEND,
    RECEIVE
};

/* One call, as one rank made it. */
struct request {
    enum function function;
    const void *input;
    void *output;
    size_t count;
    ncclDataType_t type;
    ncclRedOp_t operator;
    int other; /* the root or the peer */
    ncclComm_t comm;
    CUstream stream;
};

/* What names a communicator's shared memory: another process's descriptor. */
struct address {
    uint64_t hash;
    int process, file;
};

/* One member's place at a meeting. The counters say in how many meetings it has got that far. */
struct seat {
    _Atomic uint64_t arrived, finished;
    uint64_t start, finish;
    enum function function;
    size_t bytes;
};

struct split {
    _Atomic uint64_t number;
    int color, key;
    struct address offer;
};

struct shared {
    atomic_int joined;
    struct member {
        atomic_uint bell;
        struct split splits[2];           /* in turn, since a peer may still be reading the last */
        struct seat seat;                 /* for collectives */
        struct seat links[MOST_RANKS][2]; /* to each peer: its own seat, and the peer's */
    } members[MOST_RANKS];
};

struct ncclComm {
    uint64_t hash; /* 0 until every member has joined */
    int rank, size, device;
    CUcontext context;
    struct address address;
    struct shared *shared;
    uint64_t split_count;
    CUevent last_kernel, between_streams;
    CUstream last_stream;

    pthread_t thread;
    pthread_mutex_t lock;
    struct kernel *started; /* in the order of their starts */
    atomic_bool closing, aborted;
};

/* cuda.c: NCCL has a private copy of the runtime, so nothing can interpose its calls. */
#define CUDA(name) ((__typeof__(name) *)nccl_cuda_function(#name))
void *nccl_cuda_function(const char *name);
const struct sim_interface *nccl_driver(void);
CUfunction nccl_kernel_for(const struct request *request);
CUcontext nccl_primary_context(int device);

/* meeting_place.c */
ncclResult_t nccl_create_place(struct address *address);
ncclResult_t nccl_enter_place(ncclComm_t comm);
void nccl_leave_place(ncclComm_t comm);
/* Where a rank puts what it sends to a peer; or, if that is itself and not `is_link`, to all. */
char *nccl_outbox(ncclComm_t comm, int rank, int peer, bool is_link);
void nccl_ring(ncclComm_t comm, int rank);
/* Until the bell no longer reads `seen`, or for a short while. */
void nccl_doze(ncclComm_t comm, unsigned seen, bool briefly);

/* group.c: calls take effect as the outermost group ends. */
void nccl_begin_group(void);
ncclResult_t nccl_end_group(void);
void nccl_add_request(const struct request *request);
/* Steps run in turn for all set-ups of a group, until each returns other than ncclInProgress. */
void nccl_add_set_up(ncclResult_t (*step)(void *argument), void *argument);

/* progress.c: what the kernels do. */
void nccl_start_progress(ncclComm_t comm);
void nccl_stop_progress(ncclComm_t comm);
/* Makes the calling thread's next kernel carry out these requests. */
void nccl_attach_to_next_kernel(const struct request *requests, size_t count, bool is_replayed);

/* data.c */
size_t nccl_type_size(ncclDataType_t type); /* 0 for none */
bool nccl_can_reduce(ncclDataType_t type, ncclRedOp_t operator);
size_t nccl_input_bytes(const struct request *request);
/* Makes the output from the members' outboxes. */
void nccl_deliver(const struct request *request);

/* ranges.c: NVTX. */
int nccl_version(void);
void nccl_push(const char *name);
void nccl_push_request(const char *name, const struct request *request);
void nccl_push_ending(const char *name, ncclComm_t comm);
void nccl_pop(void);
void nccl_pop_init(ncclComm_t comm);
void nccl_pop_init_all(ncclComm_t first, int count);
void nccl_pop_split(ncclComm_t child, ncclComm_t parent, int color, int key);

#endif
