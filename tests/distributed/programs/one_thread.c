/* One thread drives two GPUs. Rank 1's kernel is slower; or with "lonely" or "unequal", rank 1 does
 * not make the call that rank 0 makes. */
#include <string.h>

#include "tests/distributed/programs/rank.h"

enum {
    GPUS = 2,
    STEPS = 20,
    GRADIENTS = 4096
};

static ncclComm_t comms[GPUS];
static cudaStream_t streams[GPUS];
static float *gradients[GPUS];

static void all_reduce(int gpu, size_t count)
{
    CHECK(ncclAllReduce(gradients[gpu], gradients[gpu], count, ncclFloat, ncclSum, comms[gpu],
                        streams[gpu]));
}

static void take_step(bool is_unequal)
{
    for (int gpu = 0; gpu < GPUS; gpu++) {
        CHECK(cudaSetDevice(gpu));
        launch(WORK, (gpu == 1 ? 40 : 10) * MS, streams[gpu]);
    }
    CHECK(ncclGroupStart());
    all_reduce(0, GRADIENTS);
    all_reduce(1, is_unequal ? 1 : GRADIENTS);
    CHECK(ncclGroupEnd());
    for (int gpu = 0; gpu < GPUS; gpu++)
        CHECK(cudaStreamSynchronize(streams[gpu]));
}

static void wait_alone(void)
{
    all_reduce(0, GRADIENTS);
    host_work(20 * MS);
    printf("before the abort: %s\n", cudaGetErrorName(cudaStreamQuery(streams[0])));
    CHECK(ncclCommAbort(comms[0]));
    printf("after it: %s\n", cudaGetErrorName(cudaStreamSynchronize(streams[0])));
}

void drive_from_one_thread(const char *mode)
{
    for (int gpu = 0; gpu < GPUS; gpu++) {
        start_device(gpu);
        streams[gpu] = new_stream();
        gradients[gpu] = device_memory(GRADIENTS * sizeof(float));
    }
    CHECK(ncclCommInitAll(comms, GPUS, NULL));
    if (strstr(mode, "lonely")) {
        wait_alone();
        return;
    }
    for (int step = 0; step < STEPS; step++)
        take_step(strstr(mode, "unequal") != NULL);
    for (int gpu = 0; gpu < GPUS; gpu++)
        CHECK(ncclCommDestroy(comms[gpu]));
}
