#include "tests/sim/common/interface.h"

#include <dlfcn.h>

const struct sim_interface *sim_open_driver(void)
{
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    return library ? dlsym(library, "sim_interface") : NULL;
}
