/* Stands in for libFuzzer: runs a target on each file named, and prints how many it accepted. */
#include <stdlib.h>
#include <sys/stat.h>

#include "tests/fuzz/harness.h"

static bool replay(const char *path)
{
    FILE *file = fopen(path, "rb");
    struct stat status;

    if (!file)
        return false;
    size_t size = fstat(fileno(file), &status) == 0 ? (size_t)status.st_size : 0;
    uint8_t *data = malloc(size + 1);
    bool ok = data && fread(data, 1, size, file) == size;
    fclose(file);
    if (ok)
        LLVMFuzzerTestOneInput(data, size);
    free(data);
    return ok;
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        fprintf(stderr, "replaying %s\n", argv[i]);
        if (!replay(argv[i])) {
            perror(argv[i]);
            return EXIT_FAILURE;
        }
    }
    printf("%u\n", fuzz_accepted);
    return EXIT_SUCCESS;
}
