/* Waits of the host, and what each of them costs. */
#include "tests/programs/scenarios/scenarios.h"

enum {
    STEPS = 10
};

/* The first upload takes the whole wait. With it gone, the second would. */
void two_uploads(void)
{
    start_device(0);
    long *device = device_memory(2 * sizeof *device);
    for (long step = 0; step < STEPS; step++) {
        launch(WORK, 10 * MS, NULL);
        CHECK(cudaMemcpy(device, &step, sizeof step, cudaMemcpyHostToDevice)); // site: first
        CHECK(cudaMemcpy(device + 1, &step, sizeof step, cudaMemcpyDefault));  // site: second
        host_work(12 * MS);
    }
    launch(WORK, MS, NULL);
    CHECK(cudaDeviceSynchronize());
}

/* What PyTorch's item() does. */
void copy_then_sync(void)
{
    start_device(0);
    cudaStream_t stream = new_stream();
    float *loss = device_memory(sizeof *loss);
    float *value = pinned_memory(sizeof *value);
    for (int step = 0; step < STEPS; step++) {
        launch(WORK, 8 * MS, stream);
        CHECK(cudaMemcpyAsync(value, loss, sizeof *loss, cudaMemcpyDefault, stream)); // site: copy
        CHECK(cudaStreamSynchronize(stream));                                         // site: sync
        host_work(10 * MS);
    }
}

static void sync_each_step(int steps, unsigned long long device_ns, unsigned long long host_ns)
{
    start_device(0);
    for (int step = 0; step < steps; step++) {
        launch(WORK, device_ns, NULL);
        CHECK(cudaStreamSynchronize(NULL)); // site: step
        host_work(host_ns);
    }
}

void busy_host(void)
{
    sync_each_step(4, 25 * MS, 30 * MS);
}

void busy_device(void)
{
    sync_each_step(4, 100 * MS, 0);
}

/*
 * Without the sync, the host's work could run under the long kernel, if the launches let it by.
 * Prints how long they took.
 */
static void launch_after_sync(int launches)
{
    start_device(0);
    launch(PRODUCE, 400 * MS, NULL);
    CHECK(cudaStreamSynchronize(NULL)); // site: before launches
    unsigned long long start = now_ns();
    for (int i = 0; i < launches; i++)
        launch(WORK, 50 * US, NULL);
    printf("%llu\n", now_ns() - start);
    host_work(400 * MS);
    CHECK(cudaDeviceSynchronize());
}

void short_queue(void)
{
    launch_after_sync(100);
}

void full_queue(void)
{
    launch_after_sync(1100);
}

void blocked_launches(void)
{
    start_device(0);
    launch(PRODUCE, 300 * MS, NULL);
    for (int i = 0; i < 1100; i++)
        launch(WORK, 10 * US, NULL);
    host_work(50 * MS);
    CHECK(cudaDeviceSynchronize());
}

/* Prints how many steps had to poll: one in which the host stalls finds its kernel done. */
void polling(void)
{
    int loops = 0;
    start_device(0);
    cudaEvent_t done = new_event();
    for (int step = 0; step < STEPS; step++) {
        launch(WORK, 10 * MS, NULL);
        CHECK(cudaEventRecord(done, NULL));
        int polls = 0;
        for (; cudaEventQuery(done) == cudaErrorNotReady; polls++) // site: poll
            host_work(200 * US);
        loops += polls >= 5;
        host_work(12 * MS);
    }
    printf("%d\n", loops);
}

/* The host may touch managed memory only once the kernel is done, so it waits at every step. */
void managed_memory(void)
{
    int *shared;
    start_device(0);
    CHECK(cudaMallocManaged((void **)&shared, sizeof *shared, cudaMemAttachGlobal));
    *shared = 0;
    for (int step = 0; step < STEPS; step++) {
        launch(WORK, 8 * MS, NULL);
        CHECK(cudaDeviceSynchronize()); // site: managed
        *shared += step;
        host_work(10 * MS);
    }
    printf("%d\n", *shared);
    CHECK(cudaFree(shared));
}
