#include "inputs/kineto.h"
#include "tests/fuzz/harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *path = fuzz_file(data, size);
    struct tc_error error = {""};
    int64_t rank;

    tc_kineto_identify(path, &rank);
    fuzz_use(tc_kineto_read(path, &error), &error, path);
    return 0;
}
