// What the examples share: error checks, the mode argument, and work that takes a known time.
#pragma once

#include <initializer_list>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define CHECK(call) check((call), #call, __FILE__, __LINE__)

constexpr unsigned long long MS = 1000000; // in nanoseconds

inline void check(cudaError_t status, const char *call, const char *file, int line)
{
    if (status != cudaSuccess) {
        fprintf(stderr, "%s:%d: %s: %s\n", file, line, call, cudaGetErrorString(status));
        exit(1);
    }
}

inline bool is(const char *mode, const char *name)
{
    return strcmp(mode, name) == 0;
}

// The program's only argument, which must be one of the modes.
inline const char *choose_mode(int argc, char **argv, std::initializer_list<const char *> modes)
{
    for (const char *mode : modes)
        if (argc == 2 && is(argv[1], mode))
            return mode;
    fprintf(stderr, "usage: %s MODE, one of:", argv[0]);
    for (const char *mode : modes)
        fprintf(stderr, " %s", mode);
    fprintf(stderr, "\n");
    exit(2);
}

// Stands for whatever the host does between launches: parsing input, logging, bookkeeping.
inline void host_work(unsigned long long ns)
{
    timespec left = {time_t(ns / (1000 * MS)), long(ns % (1000 * MS))};
    while (nanosleep(&left, &left) != 0)
        continue;
}

// Stands for a kernel's real work. A kernel with spin_ns in its name and the time as its first
// parameter takes that long on the simulator too, so each example has one answer everywhere.
__device__ inline void device_work(unsigned long long ns)
{
    unsigned long long start, now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
    do
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    while (now - start < ns);
}

// CUDA loads a kernel at its first launch, which can wait for the device. This does it earlier.
template <typename Kernel> void load_kernel(Kernel *kernel)
{
    cudaFuncAttributes attributes;
    CHECK(cudaFuncGetAttributes(&attributes, kernel));
}
