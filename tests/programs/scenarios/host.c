/* Time on the host that the device's work hides wholly, in part, or not at all. */
#include <unistd.h>

#include "tests/programs/scenarios/scenarios.h"

static volatile unsigned sink;

void host_sites(void)
{
    start_device(0);
    for (int step = 0; step < 6; step++) {
        launch(WORK, 40 * MS, NULL);
        CHECK(usleep(10000)); // site: hidden
        CHECK(cudaDeviceSynchronize());
        launch(CONSUME, 40 * MS, NULL);
        CHECK(usleep(60000)); // site: partly hidden
        CHECK(cudaDeviceSynchronize());
        CHECK(usleep(30000)); // site: exposed
        // clang-format off
        for (int i = 0; i < 20000000; i++) sink++; // site: computing
        // clang-format on
    }
    launch(WORK, MS, NULL);
    CHECK(cudaDeviceSynchronize());
}
