/* One rank of a job, which is a process or a thread. */
#ifndef TESTS_DISTRIBUTED_RANK_H
#define TESTS_DISTRIBUTED_RANK_H

#include <nccl.h>
#include <stdbool.h>

#include "tests/programs/kernels.h"

struct rank {
    int number, count;
    ncclComm_t world;
    cudaStream_t stream;
    const char *mode;
};

/* Each collective on known numbers. Exits with a message at the first wrong one. */
void check_values(const struct rank *rank);
void train(const struct rank *rank);
void drive_from_one_thread(const char *mode);

/* What a launcher provides: from the environment, or from MPI. False if there is none. */
bool join_launcher(struct rank *rank, ncclUniqueId *id);
void meet_on_hosts(void);
void leave_launcher(void);

#endif
