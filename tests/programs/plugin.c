/* A read-back in a loop, in a library that brings the runtime with it. */
#include "tests/programs/kernels.h"

__attribute__((visibility("default"))) void plugin_main(void)
{
    start_device(0);
    int *flag = device_memory(sizeof *flag);
    for (int step = 0; step < 10; step++) {
        int done;
        launch(WORK, 8 * MS, NULL);
        CHECK(cudaMemcpy(&done, flag, sizeof done, cudaMemcpyDeviceToHost)); // site: flag
        host_work(10 * MS);
    }
    CHECK(cudaFree(flag));
}
