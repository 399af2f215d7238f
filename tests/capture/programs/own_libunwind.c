/* Gives libunwind an accessor of its own, and says whether it is still used after a CUDA call. */
#define UNW_LOCAL_ONLY
#include <libunwind.h>

#include "tests/programs/kernels.h"

static __typeof__(((unw_accessors_t *)NULL)->access_mem) original;
static int accesses;

static int count_access(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int write,
                        void *argument)
{
    accesses++;
    return original(space, address, value, write, argument);
}

int main(void)
{
    unw_accessors_t *accessors = unw_get_accessors(unw_local_addr_space);
    unw_word_t word = 0, copy = 0;
    original = accessors->access_mem;
    accessors->access_mem = count_access;
    CHECK(cudaDeviceSynchronize());
    printf("by the tracer: %d\n", accesses);
    accessors->access_mem(unw_local_addr_space, (unw_word_t)&word, &copy, 0, NULL);
    printf("by the program: %d\n", accesses);
    return 0;
}
