/* Calls that can be told apart, with an account of those that have returned. */
#include <fcntl.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/capture/programs/awkward/awkward.h"

enum {
    THREADS = 2,
    SIZES = 251
};

struct account {
    volatile uint64_t thread, returned;
};

/* The Nth call sets 1 + N % SIZES bytes. */
static void *count_calls(void *argument)
{
    struct account *account = argument;
    cudaStream_t stream = new_stream();
    void *memory = device_memory(SIZES);
    account->thread = (uint64_t)syscall(SYS_gettid);
    for (;;) {
        CHECK(cudaMemsetAsync(memory, 0, 1 + account->returned % SIZES, stream));
        if (++account->returned % 100 == 0) {
            CHECK(cudaStreamSynchronize(stream));
            host_work(100 * US);
        }
    }
    return NULL;
}

SCENARIO(counts_until_killed)
{
    int file = open(argument, O_RDWR);
    struct account *accounts =
        mmap(NULL, THREADS * sizeof *accounts, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    CHECK(accounts == MAP_FAILED);
    launch_and_wait(1);
    start_thread(count_calls, &accounts[1]);
    count_calls(&accounts[0]);
}

/* Like a server that launches only graphs after its warm-up, which it may or may not wait for. */
SCENARIO(launches_once_and_goes_on)
{
    void *memory = device_memory(1);
    cudaEvent_t event = new_event();
    launch(WORK, US, 0);
    if (*argument)
        CHECK(cudaDeviceSynchronize());
    for (int i = 0; i < 15000; i++) {
        CHECK(cudaMemsetAsync(memory, 0, 1, 0));
        CHECK(cudaEventRecord(event, 0));
        CHECK(cudaEventSynchronize(event));
    }
    CHECK(cudaDeviceSynchronize());
}
