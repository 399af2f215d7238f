#include <stdlib.h>

#include "inputs/nsys.h"
#include "tests/fuzz/harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *path = fuzz_file(data, size);
    struct tc_error error = {""};
    struct tc_nsys_processes processes;

    if (!tc_nsys_list(path, &processes, &error))
        fuzz_check_refusal(&error, path);
    for (uint32_t i = 0; i < processes.ids.count; i++)
        fuzz_use(tc_nsys_read(path, processes.ids.at[i], &error), &error, path);
    free(processes.ids.at);
    return 0;
}
