/* An LD_AUDIT module that swaps NVIDIA's libraries for the stand-ins. Unlike LD_LIBRARY_PATH it
 * also beats an RPATH or a full path, and unlike LD_PRELOAD it keeps the real symbol scopes. */
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/sim/common/common.h"

static bool has_prefix(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static const char *cupti_stand_in(const char *wanted)
{
    if (sim_switch_is("SIM_CUPTI", "11.8"))
        return "libcupti.so.11.8";
    if (sim_switch_is("SIM_CUPTI", "12") || has_prefix(wanted, "libcupti.so.12"))
        return "libcupti.so.12";
    return "libcupti.so.13";
}

static const char *stand_in_for(const char *wanted)
{
    if (has_prefix(wanted, "libcuda.so"))
        return "libcuda.so.1";
    if (has_prefix(wanted, "libcudart.so.12"))
        return "libcudart.so.12";
    if (has_prefix(wanted, "libcudart.so.13") || strcmp(wanted, "libcudart.so") == 0)
        return "libcudart.so.13";
    if (has_prefix(wanted, "libcupti.so"))
        return cupti_stand_in(wanted);
    if (has_prefix(wanted, "libnccl.so"))
        return "libnccl.so.2";
    if (has_prefix(wanted, "libcublas.so") || has_prefix(wanted, "libcublasLt.so") ||
        has_prefix(wanted, "libcudnn.so"))
        return wanted;
    return NULL;
}

/* A path that does not exist must still fail, and a test's own copy of a stand-in must load. */
static bool should_swap(const char *path, const char *folder)
{
    char start[4096];
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    ssize_t length = read(file, start, sizeof start);
    close(file);
    if (length < SELFMAG || memcmp(start, ELFMAG, SELFMAG) != 0)
        return false;
    return has_prefix(path, folder) || !memmem(start, (size_t)length, SIM_MARK, sizeof SIM_MARK);
}

SIM_EXPORT unsigned la_version(unsigned version)
{
    return version < LAV_CURRENT ? version : LAV_CURRENT;
}

// NOLINTNEXTLINE(readability-non-const-parameter): the loader's signature
SIM_EXPORT char *la_objsearch(const char *name, uintptr_t *cookie, unsigned flag)
{
    static char swapped[PATH_MAX];
    const char *folder = getenv("SIM_FOLDER");
    const char *slash = strrchr(name, '/');
    const char *stand_in = folder && slash ? stand_in_for(slash + 1) : NULL;
    (void)cookie;
    (void)flag;
    if (!stand_in)
        return (char *)name;
    if (has_prefix(stand_in, "libcupti") && sim_switch_is("SIM_CUPTI", "none"))
        return NULL;
    snprintf(swapped, sizeof swapped, "%s/%s", folder, stand_in);
    return should_swap(name, folder) && access(swapped, R_OK) == 0 ? swapped : (char *)name;
}
