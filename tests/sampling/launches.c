/* Submits from one line at the start, and from two others for long after. */
#include <cuda_runtime_api.h>

#include "tests/programs/program.h"

int main(void)
{
    void *memory;

    CHECK(cudaMalloc(&memory, 1));
    for (int i = 0; i < 2000; i++)
        CHECK(cudaMemsetAsync(memory, 0, 1, NULL)); /* first */
    for (int i = 0; i < 100000; i++) {
        CHECK(cudaMemsetAsync(memory, 0, 1, NULL)); /* even */
        CHECK(cudaMemsetAsync(memory, 1, 1, NULL)); /* odd */
    }
    CHECK(cudaDeviceSynchronize());
    return 0;
}
