#include "tests/fuzz/harness.h"
#include "tracecp/recording_reader.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *path = fuzz_file(data, size);
    struct tc_error error = {""};

    fuzz_use(tc_recording_read(path, &error), &error, path);
    return 0;
}
