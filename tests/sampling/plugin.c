/* Computes and sleeps in a library that is then unloaded. */
#include "tests/programs/program.h"

__attribute__((visibility("default"))) int work(unsigned long long ns)
{
    for (unsigned long long until = now_ns() + ns; now_ns() < until;)
        continue;
    host_work(ns);
    return 0;
}
