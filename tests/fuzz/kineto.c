#include "inputs/kineto.h"
#include "tests/fuzz/harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *path = fuzz_file(data, size);
    struct tc_error error = {""};
    struct tc_kineto_file file;
    int64_t rank;

    tc_kineto_identify(path, &rank);
    fuzz_use(tc_kineto_read(path, 0, &file, &error), &error, path);
    if (file.process_count > 1)
        fuzz_use(tc_kineto_read(path, file.process_count - 1, &file, &error), &error, path);
    return 0;
}
