/* A library whose constructor computes for LOADING_NS. */
#include "tests/programs/program.h"

__attribute__((constructor)) static void set_up(void)
{
    const char *length = getenv("LOADING_NS");

    for (unsigned long long until = now_ns() + strtoull(length ? length : "0", NULL, 10);
         now_ns() < until;)
        continue;
}
