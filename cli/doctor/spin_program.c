#include "cli/doctor/spin_program.h"

#include "cli/commands.h"
#include "cli/doctor/driver.h"

/* An old version and target, so that every driver can compile it for every GPU.
 */
const char tc_spin_ptx[] = ".version 6.0\n"
                           ".target sm_50\n"
                           ".address_size 64\n"
                           ".visible .entry " TC_SPIN_KERNEL "(.param .u64 duration)\n"
                           "{\n"
                           "    .reg .u64 %end, %now;\n"
                           "    .reg .pred %early;\n"
                           "    ld.param.u64 %end, [duration];\n"
                           "    mov.u64 %now, %globaltimer;\n"
                           "    add.u64 %end, %end, %now;\n"
                           "again:\n"
                           "    mov.u64 %now, %globaltimer;\n"
                           "    setp.lt.u64 %early, %now, %end;\n"
                           "    @%early bra again;\n"
                           "    ret;\n"
                           "}\n";

static bool succeeded(const struct tc_driver *driver, const char *call, unsigned code,
                      struct tc_error *error)
{
    return code == 0 || tc_fail(error, "%s gave %s", call, tc_driver_error_name(driver, code));
}
#define CALL(name, ...) succeeded(driver, #name, driver->name(__VA_ARGS__), error)

static bool spin(const struct tc_driver *driver, struct tc_error *error)
{
    struct CUctx_st *context = NULL;
    struct CUmod_st *module = NULL;
    struct CUfunc_st *kernel = NULL;
    unsigned long long flag_address = 0, duration = TC_SPIN_NS;
    void *parameters[] = {&duration};
    int device = 0, flag;

    bool well = CALL(cuInit, 0) && CALL(cuDeviceGet, &device, 0) &&
                CALL(cuDevicePrimaryCtxRetain, &context, device) &&
                CALL(cuCtxSetCurrent, context) && CALL(cuModuleLoadData, &module, tc_spin_ptx) &&
                CALL(cuModuleGetFunction, &kernel, module, TC_SPIN_KERNEL) &&
                CALL(cuMemAlloc_v2, &flag_address, sizeof flag);
    for (int round = 0; well && round < TC_SPIN_ROUNDS; round++)
        well = CALL(cuLaunchKernel, kernel, 1, 1, 1, 1, 1, 1, 0, NULL, parameters, NULL) &&
               CALL(cuMemcpyDtoH_v2, &flag, flag_address, sizeof flag);
    return well;
}

int tc_spin_program(void)
{
    struct tc_driver driver;
    struct tc_error error;

    if (tc_driver_open(&driver, &error) && spin(&driver, &error))
        return TC_EXIT_DONE;
    return tc_refuse("%s", error.message);
}
