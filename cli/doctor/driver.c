#include "cli/doctor/driver.h"

#include <dlfcn.h>

bool tc_driver_open(struct tc_driver *driver, struct tc_error *error)
{
    void *library = dlopen(TC_DRIVER_SONAME, RTLD_NOW | RTLD_LOCAL);

    if (!library)
        return tc_fail(error, "%s", dlerror());
#define RESOLVE(name, parameters)                \
    if (!(driver->name = dlsym(library, #name))) \
        return tc_fail(error, TC_DRIVER_SONAME " has no " #name);
    TC_DRIVER_CALLS(RESOLVE)
    return true;
}

const char *tc_driver_error_name(const struct tc_driver *driver, unsigned code)
{
    const char *name = NULL;

    return driver->cuGetErrorName(code, &name) == 0 && name ? name : "an unknown error";
}
