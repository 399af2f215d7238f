/* What this machine has. Each check runs in a process of its own, so none frees
 * what it loads. */
#include <dlfcn.h>
#include <errno.h>
#include <glob.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "cli/doctor/checks.h"
#include "cli/doctor/driver.h"
#include "cli/run/folder.h"
#include "common/array.h"

#define OLDEST_CUDA 11080
#define HOPPER 9
#define FIRST_DRIVER_SAFE_UNDER_MPS 13000
#define LOW_SPACE_MIB 1024
#define CUDA_VERSION_PARTS(version) (version) / 1000, (version) % 1000 / 10

const char *tc_path_of_library(void *library)
{
    struct link_map *map;

    return dlinfo(library, RTLD_DI_LINKMAP, &map) == 0 ? map->l_name : "an unknown file";
}

static const char *forbidden_device_file(void)
{
    static glob_t files;

    if (glob("/dev/nvidia[c0-9]*", 0, NULL, &files) == 0)
        for (size_t i = 0; i < files.gl_pathc; i++)
            if (access(files.gl_pathv[i], R_OK | W_OK) != 0 && errno == EACCES)
                return files.gl_pathv[i];
    return NULL;
}

static const char *advice_for(unsigned code)
{
    if (code == TC_DRIVER_IS_STUB)
        return "This is the toolkit's stub: take its 'stubs' folder off "
               "LD_LIBRARY_PATH.";
    if (code == TC_DRIVER_MISMATCH)
        return "The driver's library and kernel module differ: reboot, or "
               "reinstall the driver.";
    if (forbidden_device_file())
        return "You may not open /dev/nvidia*: join the group that owns those "
               "files.";
    if (code == TC_DRIVER_NO_DEVICE && getenv("CUDA_VISIBLE_DEVICES"))
        return "CUDA_VISIBLE_DEVICES is set, and may hide every GPU: unset it.";
    return "See whether nvidia-smi lists a GPU. A container or a batch job has "
           "to ask for one.";
}

/* By NVIDIA's release notes, cooperative kernels can hang there when kernels are traced. */
static bool is_under_unsafe_mps(const struct tc_driver *driver, int device, int driver_version)
{
    int is_shared = 0, major = 0;

    driver->cuDeviceGetAttribute(&is_shared, TC_ATTRIBUTE_MPS, device);
    driver->cuDeviceGetAttribute(&major, TC_ATTRIBUTE_MAJOR, device);
    return is_shared && (major < HOPPER || driver_version < FIRST_DRIVER_SAFE_UNDER_MPS);
}

enum tc_health tc_check_driver(void)
{
    struct tc_driver driver;
    struct tc_error error;
    int version = 0, count = 0;

    if (!tc_driver_open(&driver, &error))
        return tc_diagnose(TC_BROKEN, "driver",
                           "Install NVIDIA's driver; start a container with --gpus all. "
                           "'tracecp report' on a trace from elsewhere needs no driver.",
                           "%s", error.message);
    driver.cuDriverGetVersion(&version);
    unsigned code = driver.cuInit(0);
    if (code == 0)
        code = driver.cuDeviceGetCount(&count);
    if (code == 0 && count == 0)
        code = TC_DRIVER_NO_DEVICE;
    if (code != 0)
        return tc_diagnose(TC_BROKEN, "driver", advice_for(code), "%s did not start: %s (%u)",
                           tc_path_of_library(dlopen(TC_DRIVER_SONAME, RTLD_NOW)),
                           tc_driver_error_name(&driver, code), code);

    bool old = version < OLDEST_CUDA;
    enum tc_health health =
        tc_diagnose(old ? TC_IMPAIRED : TC_HEALTHY, "driver",
                    old ? "tracecp is made for CUDA 11.8 and later: update the driver." : NULL,
                    "for CUDA %d.%d", CUDA_VERSION_PARTS(version));
    for (int ordinal = 0; ordinal < count; ordinal++) {
        char name[256] = "no name";
        int device = 0;

        if (driver.cuDeviceGet(&device, ordinal) == 0)
            driver.cuDeviceGetName(name, sizeof name, device);
        tc_diagnose(TC_HEALTHY, "device", NULL, "%d: %s", ordinal, name);
        if (is_under_unsafe_mps(&driver, device, version))
            health = tc_diagnose(
                TC_IMPAIRED, "MPS", "Trace programs that launch cooperative kernels without MPS.",
                "device %d is shared through MPS, where tracing can hang a cooperative kernel",
                ordinal);
    }
    return health;
}

static void *open_runtime(void)
{
    static const char *const sonames[] = {"libcudart.so.13", "libcudart.so.12",
                                          "libcudart.so.11.0"};
    void *runtime = NULL;

    for (size_t i = 0; !runtime && i < TC_LENGTH(sonames); i++)
        runtime = dlopen(sonames[i], RTLD_LAZY | RTLD_LOCAL);
    return runtime;
}

enum tc_health tc_check_runtime(void)
{
    void *runtime = open_runtime();
    int version = 0, driver_version = 0;
    struct tc_driver driver;
    struct tc_error error;

    if (!runtime)
        return tc_diagnose(TC_HEALTHY, "runtime", NULL,
                           "none on the loader's path, and none is needed: programs bring theirs");
    int (*get_version)(int *) = dlsym(runtime, "cudaRuntimeGetVersion");
    if (!get_version || get_version(&version) != 0)
        return tc_diagnose(TC_HEALTHY, "runtime", NULL, "%s", tc_path_of_library(runtime));
    if (tc_driver_open(&driver, &error))
        driver.cuDriverGetVersion(&driver_version);
    bool too_new = driver_version && version / 1000 > driver_version / 1000;
    return tc_diagnose(too_new ? TC_IMPAIRED : TC_HEALTHY, "runtime",
                       too_new ? "Programs that use it will not start: update the driver." : NULL,
                       "CUDA %d.%d, %s", CUDA_VERSION_PARTS(version), tc_path_of_library(runtime));
}

enum tc_health tc_check_other_tools(void)
{
    static const char *const variables[] = {TC_CUDA_INJECTION, TC_NVTX_INJECTION};
    enum tc_health health = TC_HEALTHY;

    for (size_t i = 0; i < TC_LENGTH(variables); i++)
        if (tc_foreign_injection(variables[i]))
            health = tc_diagnose(TC_IMPAIRED, "other tools",
                                 "Unset it: there is room for one tool only, and tracecp yields.",
                                 "%s is %s", variables[i], tc_foreign_injection(variables[i]));
    return health;
}

/* A recording is a mapped file, which some network and FUSE file systems cannot
 * give. */
static bool can_map_a_file(const char *folder)
{
    char path[PATH_MAX];
    int file = tc_join_path(path, folder, "XXXXXX") ? mkstemp(path) : -1;

    if (file < 0)
        return false;
    unlink(path);
    void *page = write(file, "", 1) == 1
                     ? mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
                     : MAP_FAILED;
    int cause = errno;
    if (page != MAP_FAILED)
        munmap(page, 1);
    close(file);
    errno = cause;
    return page != MAP_FAILED;
}

enum tc_health tc_check_output(void)
{
    const char *advice = "Set TRACECP_OUTPUT to a folder of yours on a local disk with room.";
    struct tc_run_folder folder;
    struct tc_error error;
    struct statvfs disk = {0};

    if (!tc_run_folder_make(&folder, &error))
        return tc_diagnose(TC_BROKEN, "output", advice, "%s", error.message);
    int failure = can_map_a_file(folder.path) && statvfs(folder.path, &disk) == 0 ? 0 : errno;
    tc_run_folder_remove_if_empty(&folder);
    if (failure)
        return tc_diagnose(TC_BROKEN, "output", advice, "cannot write and map a file in %s: %s",
                           tc_output_folder(), strerror(failure));

    unsigned long long free_mib = (unsigned long long)disk.f_bavail * disk.f_frsize >> 20;
    bool low = free_mib < LOW_SPACE_MIB;
    return tc_diagnose(low ? TC_IMPAIRED : TC_HEALTHY, "output", low ? advice : NULL,
                       "%s can be written, and has %llu MiB free", tc_output_folder(), free_mib);
}
