/* Rank r brings the numbers 100 r, 100 r + 1, ... */
#include <stdint.h>

#include "tests/distributed/programs/rank.h"

enum {
    PART = 5,
    ALL = 8 * PART
};

struct buffers {
    const struct rank *rank;
    float *in, *out, *host;
};

/* The numbers arrive late on the stream, so a collective that ran ahead of it would miss them. */
static void fill(const struct buffers *b)
{
    for (int i = 0; i < ALL; i++)
        b->host[i] = (float)(100 * b->rank->number + i);
    CHECK(cudaMemsetAsync(b->in, 0, ALL * sizeof(float), b->rank->stream));
    launch(WORK, (unsigned)b->rank->number * 300 * US, b->rank->stream);
    CHECK(cudaMemcpyAsync(b->in, b->host, ALL * sizeof(float), cudaMemcpyDefault, b->rank->stream));
}

static void fetch(const struct buffers *b)
{
    CHECK(
        cudaMemcpyAsync(b->host, b->out, ALL * sizeof(float), cudaMemcpyDefault, b->rank->stream));
    CHECK(cudaStreamSynchronize(b->rank->stream));
}

#define EXPECT(call, count, value)                                          \
    do {                                                                    \
        fill(&b);                                                           \
        CHECK(call);                                                        \
        fetch(&b);                                                          \
        for (int i = 0; i < (count); i++) {                                 \
            int expected = (value);                                         \
            check(b.host[i] != (float)expected, #call, __FILE__, __LINE__); \
        }                                                                   \
    } while (0)

static ncclResult_t pass_around(const struct buffers *b)
{
    const struct rank *r = b->rank;
    CHECK(ncclGroupStart());
    for (size_t at = 0; at <= PART; at += PART) {
        CHECK(
            ncclSend(b->in + at, PART, ncclFloat, (r->number + 1) % r->count, r->world, r->stream));
        CHECK(ncclRecv(b->out + at, PART, ncclFloat, (r->number + r->count - 1) % r->count,
                       r->world, r->stream));
    }
    return ncclGroupEnd();
}

static cudaGraphExec_t capture_sum(const struct buffers *b)
{
    cudaGraph_t graph;
    cudaGraphExec_t replay;
    CHECK(cudaStreamBeginCapture(b->rank->stream, cudaStreamCaptureModeThreadLocal));
    CHECK(ncclAllReduce(b->in, b->out, PART, ncclFloat, ncclSum, b->rank->world, b->rank->stream));
    CHECK(ncclAllReduce(b->out, b->out, PART, ncclFloat, ncclSum, b->rank->world, b->rank->stream));
    CHECK(cudaStreamEndCapture(b->rank->stream, &graph));
    CHECK(cudaGraphInstantiate(&replay, graph, 0));
    CHECK(cudaGraphDestroy(graph));
    return replay;
}

/* Of 1.5 on every rank, the largest is 1.5, and so is the mean. */
static void check_short_floats(const struct buffers *b, ncclDataType_t type, uint16_t bits)
{
    const uint16_t given[] = {bits, bits | 0x8000, 0, 1};
    uint16_t *got = (uint16_t *)b->host;
    CHECK(cudaMemcpyAsync(b->in, given, sizeof given, cudaMemcpyDefault, b->rank->stream));
    CHECK(ncclAllReduce(b->in, b->out, 4, type, ncclMax, b->rank->world, b->rank->stream));
    CHECK(ncclAllReduce(b->out, b->out, 2, type, ncclAvg, b->rank->world, b->rank->stream));
    fetch(b);
    for (int i = 0; i < 4; i++)
        CHECK(got[i] != given[i]);
}

void check_values(const struct rank *rank)
{
    struct buffers b = {rank, device_memory(ALL * sizeof(float)),
                        device_memory(ALL * sizeof(float)), pinned_memory(ALL * sizeof(float))};
    const int me = rank->number, n = rank->count, last = n - 1, sum = 50 * n * last;
    ncclComm_t world = rank->world, half;
    cudaStream_t s = rank->stream;

    EXPECT(ncclAllReduce(b.in, b.out, PART, ncclFloat, ncclSum, world, s), PART, sum + n * i);
    EXPECT(ncclReduce(b.in, b.out, PART, ncclFloat, ncclMax, 0, world, s), me ? 0 : PART,
           100 * last + i);
    EXPECT(ncclReduceScatter(b.in, b.out, PART, ncclFloat, ncclMin, world, s), PART, me * PART + i);
    EXPECT(ncclAllGather(b.in, b.out, PART, ncclFloat, world, s), n * PART,
           100 * (i / PART) + i % PART);
    EXPECT(ncclBroadcast(b.in, b.out, PART, ncclFloat, last, world, s), PART, 100 * last + i);
#if NCCL_VERSION_CODE >= 22800
    EXPECT(ncclAlltoAll(b.in, b.out, PART, ncclFloat, world, s), n * PART,
           100 * (i / PART) + me * PART + i % PART);
    EXPECT(ncclGather(b.in, b.out, PART, ncclFloat, 0, world, s), me ? 0 : n * PART,
           100 * (i / PART) + i % PART);
    EXPECT(ncclScatter(b.in, b.out, PART, ncclFloat, last, world, s), PART,
           100 * last + me * PART + i);
#endif
    EXPECT(pass_around(&b), 2 * PART, 100 * ((me + last) % n) + i);
    check_short_floats(&b, ncclHalf, 0x3e00);
    check_short_floats(&b, ncclBfloat16, 0x3fc0);

    /* The even and the odd ranks, each in reverse. */
    CHECK(ncclCommSplit(world, me % 2, last - me, &half, NULL));
    EXPECT(ncclBroadcast(b.in, b.out, PART, ncclFloat, 0, half, s), PART,
           100 * (last - (last + me) % 2) + i);
    CHECK(ncclCommDestroy(half));

    cudaGraphExec_t replay = capture_sum(&b);
    for (int round = 0; round < 2; round++)
        EXPECT(cudaGraphLaunch(replay, s), PART, n * (sum + n * i));
    CHECK(cudaGraphExecDestroy(replay));
    printf("rank %d of %d is right\n", me, n);
}
