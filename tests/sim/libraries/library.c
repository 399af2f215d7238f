#include "tests/sim/libraries/library.h"

#include <pthread.h>

#include "driver_api.h"

enum {
    OPERATIONS_PER_NS = 20000,
    SHORTEST_NS = 3000
};

bool sim_compute(CUkernel *kernel, const char *name, CUstream stream, double products)
{
    static const char image[] = "\177ELF";
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static const struct sim_driver_api *driver;
    unsigned long long nanoseconds = SHORTEST_NS + (uint64_t)(2 * products / OPERATIONS_PER_NS);
    void *arguments[] = {&nanoseconds};
    CUlibrary library;

    pthread_mutex_lock(&lock);
    if (!driver)
        driver = sim_open_driver()->api;
    if (!*kernel &&
        !driver->call_cuLibraryLoadData[0](&library, image, NULL, NULL, 0, NULL, NULL, 0))
        driver->call_cuLibraryGetKernel[0](kernel, library, name);
    pthread_mutex_unlock(&lock);
    return driver->call_cuLaunchKernel[0]((CUfunction)*kernel, 1, 1, 1, 128, 1, 1, 0, stream,
                                          arguments, NULL) == CUDA_SUCCESS;
}
