/* A library with a runtime of its own, of CUDA 11, 12 or 13, which it uses from load to unload. */
#include <stdint.h>
#include <stdio.h>

/* Declared here, since one object file is linked against each release. */
int cudaRuntimeGetVersion(int *version);
int cudaGetLastError(void);
int cudaMallocManaged(void **memory, size_t size, unsigned flags);
int cudaMemset(void *memory, int value, size_t size);
int cudaStreamCreate(void **stream);
int cudaStreamSynchronize(void *stream);
int cudaFree(void *memory);
int cudaMemPrefetchAsync(const void *memory, size_t size, uint64_t third, uint64_t fourth,
                         void *fifth);

static void *memory;

/* Each runtime has its own last error, so this shows which one a call has reached. */
static void show(const char *what, int result)
{
    printf("%s: %d, last %d\n", what, result, cudaGetLastError());
}

__attribute__((constructor)) static void load(void)
{
    show("load", cudaMallocManaged(&memory, 64, 1));
}

__attribute__((destructor)) static void unload(void)
{
    show("unload", cudaFree(memory));
}

__attribute__((visibility("default"))) void work(void)
{
    int version = 0;
    void *stream = NULL;
    void *too_much = NULL;
    cudaRuntimeGetVersion(&version);
    printf("version %d\n", version / 1000);
    show("too much", cudaMallocManaged(&too_much, (size_t)1 << 60, 1));
    show("memset", cudaMemset(memory, 0, 64));
    show("create", cudaStreamCreate(&stream));
    /* Before 13: a device and a stream. From 13: a location of type "device", flags, a stream. */
    show("prefetch", version < 13000 ? cudaMemPrefetchAsync(memory, 64, 0, (uintptr_t)stream, NULL)
                                     : cudaMemPrefetchAsync(memory, 64, 1, 0, stream));
    show("sync", cudaStreamSynchronize(stream));
}
