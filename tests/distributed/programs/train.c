/*
 * A training loop in which rank 1 writes a log in each step. The mode says how the ranks meet:
 * all-reduce, graph, split, pipeline, grouped or hosts. With "fixed" it has no log. With "hang",
 * rank 1 stops for good after a few steps, and an alarm then ends all ranks.
 */
#include <nvtx3/nvToolsExt.h>
#include <string.h>
#include <unistd.h>

#include "tests/distributed/programs/rank.h"

enum {
    STEPS = 20,
    LATE_RANK = 1,
    HUNG_STEP = 5,
    PATIENCE_S = 4,
    GRADIENTS = 4096
};
#define KERNEL_NS (10 * MS)
#define LOG_NS (30 * MS)

static bool has(const struct rank *rank, const char *word)
{
    return strstr(rank->mode, word) != NULL;
}

__attribute__((noinline)) static void write_log(void)
{
    struct timespec left = {0, LOG_NS};
    while (nanosleep(&left, &left) != 0) /* the slow line */
        continue;
}

__attribute__((noinline)) static void wait_for_ever(void)
{
    for (;;)
        pause(); /* the stuck line */
}

/* Around a ring, so that no rank can run ahead. */
static void pass_on(const struct rank *rank, ncclComm_t comm, float *gradients)
{
    int own, count;
    CHECK(ncclCommUserRank(comm, &own));
    CHECK(ncclCommCount(comm, &count));
    for (int turn = 0; turn < 2; turn++) {
        if ((turn == 0) == (own == 0))
            CHECK(ncclSend(gradients, GRADIENTS, ncclFloat, (own + 1) % count, comm, rank->stream));
        else
            CHECK(ncclRecv(gradients, GRADIENTS, ncclFloat, (own + count - 1) % count, comm,
                           rank->stream));
    }
}

/* One kernel sends to the next rank and receives from the one before. */
static void exchange(const struct rank *rank, ncclComm_t comm, float *gradients)
{
    int next = (rank->number + 1) % rank->count;
    int previous = (rank->number + rank->count - 1) % rank->count;
    CHECK(ncclGroupStart());
    CHECK(ncclSend(gradients, GRADIENTS / 2, ncclFloat, next, comm, rank->stream));
    CHECK(ncclRecv(gradients + GRADIENTS / 2, GRADIENTS / 2, ncclFloat, previous, comm,
                   rank->stream));
    CHECK(ncclGroupEnd());
}

static void submit_step(const struct rank *rank, ncclComm_t comm, float *gradients)
{
    launch(WORK, KERNEL_NS, rank->stream);
    if (has(rank, "pipeline"))
        pass_on(rank, comm, gradients);
    else if (has(rank, "grouped"))
        exchange(rank, comm, gradients);
    else if (!has(rank, "hosts"))
        CHECK(
            ncclAllReduce(gradients, gradients, GRADIENTS, ncclFloat, ncclSum, comm, rank->stream));
}

static cudaGraphExec_t capture_step(const struct rank *rank, ncclComm_t comm, float *gradients)
{
    cudaGraph_t graph;
    cudaGraphExec_t replay;
    CHECK(cudaStreamBeginCapture(rank->stream, cudaStreamCaptureModeThreadLocal));
    submit_step(rank, comm, gradients);
    CHECK(cudaStreamEndCapture(rank->stream, &graph));
    CHECK(cudaGraphInstantiate(&replay, graph, 0));
    CHECK(cudaGraphDestroy(graph));
    return replay;
}

void train(const struct rank *rank)
{
    float *gradients = device_memory(GRADIENTS * sizeof(float));
    ncclComm_t comm = rank->world;
    if (has(rank, "split")) /* in reverse, so that a peer's number is not its rank in the job */
        CHECK(ncclCommSplit(rank->world, 0, 10 * (rank->count - rank->number), &comm, NULL));
    submit_step(rank, comm, gradients); /* NCCL connects its ranks on first use */
    CHECK(cudaStreamSynchronize(rank->stream));
    cudaGraphExec_t replay = has(rank, "graph") ? capture_step(rank, comm, gradients) : NULL;

    for (int step = 0; step < STEPS; step++) {
        /* The late rank begins the first step, and so times them; it lags into every other one. */
        if (has(rank, "lag") && (rank->number == LATE_RANK ? step % 2 : step == 0))
            usleep(3000);
        nvtxRangePushA("step");
        if (has(rank, "hang") && step == HUNG_STEP)
            alarm(PATIENCE_S);
        if (rank->number == LATE_RANK && has(rank, "hang") && step == HUNG_STEP)
            wait_for_ever();
        if (rank->number == LATE_RANK && !has(rank, "fixed"))
            write_log();
        if (replay)
            CHECK(cudaGraphLaunch(replay, rank->stream));
        else
            submit_step(rank, comm, gradients);
        CHECK(cudaStreamSynchronize(rank->stream)); /* the wait */
        if (has(rank, "hosts"))
            meet_on_hosts();
        nvtxRangePop();
    }
    if (replay)
        CHECK(cudaGraphExecDestroy(replay));
    if (comm != rank->world)
        CHECK(ncclCommDestroy(comm));
}
