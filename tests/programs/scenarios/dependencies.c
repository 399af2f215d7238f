/* Ways in which one piece of work holds up another, each of which the path must follow. */
#include <pthread.h>

#include "tests/programs/scenarios/scenarios.h"

/* Nothing waits for either aside: one is on another stream, the other follows the record. */
void event_wait(void)
{
    start_device(0);
    cudaStream_t producer = new_stream(), consumer = new_stream(), other = new_stream();
    cudaEvent_t produced = new_event();
    launch(ASIDE, 99 * MS, other);
    launch(PRODUCE, 100 * MS, producer);
    CHECK(cudaEventRecord(produced, producer));
    launch(ASIDE, 20 * MS, producer);
    CHECK(cudaStreamWaitEvent(consumer, produced, 0));
    launch(CONSUME, 100 * MS, consumer);
    CHECK(cudaDeviceSynchronize());
}

/* The second stream may get the first one's handle, but does not inherit its work. */
void reused_handles(void)
{
    start_device(0);
    cudaStream_t stream = new_stream();
    launch(ASIDE, 100 * MS, stream);
    CHECK(cudaStreamDestroy(stream));
    stream = new_stream();
    for (int step = 0; step < 10; step++) {
        launch(WORK, 10 * MS, stream);
        CHECK(cudaStreamSynchronize(stream)); // site: new stream
        host_work(12 * MS);
    }
    CHECK(cudaDeviceSynchronize());
}

void graph(void)
{
    cudaGraph_t captured;
    cudaGraphExec_t executable;
    start_device(0);
    cudaStream_t stream = new_stream();
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    launch(PRODUCE, 30 * MS, stream);
    launch(WORK, 30 * MS, stream);
    launch(CONSUME, 30 * MS, stream);
    CHECK(cudaStreamEndCapture(stream, &captured));
    CHECK(cudaGraphInstantiateWithFlags(&executable, captured, 0));
    host_work(30 * MS);

    CHECK(cudaGraphLaunch(executable, stream));
    CHECK(cudaGraphLaunch(executable, stream));
    CHECK(cudaStreamSynchronize(stream));
    CHECK(cudaGraphExecDestroy(executable));
    CHECK(cudaGraphDestroy(captured));
}

static void slow_callback(void *calls)
{
    host_work(60 * MS);
    ++*(int *)calls;
}

void host_callback(void)
{
    int calls = 0;
    start_device(0);
    cudaStream_t stream = new_stream();
    launch(PRODUCE, 80 * MS, stream);
    CHECK(cudaLaunchHostFunc(stream, slow_callback, &calls));
    launch(CONSUME, 40 * MS, stream);
    CHECK(cudaStreamSynchronize(stream));
    printf("%d\n", calls);
}

void collective(void)
{
    start_device(0);
    launch(WORK, 60 * MS, NULL);
    launch(ALL_REDUCE, 120 * MS, NULL);
    CHECK(cudaDeviceSynchronize());
}

static void *work_with_syncs(void *stream)
{
    for (int step = 0; step < 10; step++) {
        launch(WORK, 10 * MS, stream);
        CHECK(cudaStreamSynchronize(stream)); // site: worker
        host_work(12 * MS);
    }
    return NULL;
}

/* No CUDA call shows that the main thread waits for the worker. */
void worker_and_join(void)
{
    pthread_t worker;
    start_device(0);
    cudaStream_t stream = new_stream();
    launch(PRODUCE, MS, stream);
    CHECK(pthread_create(&worker, NULL, work_with_syncs, stream));
    CHECK(pthread_join(worker, NULL));
    launch(CONSUME, 20 * MS, stream);
    CHECK(cudaStreamSynchronize(stream));
}

/* Each device has its own default stream, and a device sync waits for the current device alone. */
void two_devices(void)
{
    int devices;
    CHECK(cudaGetDeviceCount(&devices));
    if (devices < 2)
        exit(EXIT_SKIPPED);
    start_device(0);
    start_device(1);
    launch(ASIDE, 100 * MS, NULL);
    CHECK(cudaSetDevice(0));
    for (int step = 0; step < 10; step++) {
        launch(WORK, 10 * MS, NULL);
        CHECK(cudaDeviceSynchronize()); // site: device 0
        host_work(12 * MS);
    }
    CHECK(cudaSetDevice(1));
    CHECK(cudaDeviceSynchronize());
}
