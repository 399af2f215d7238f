#include "tracecp/calls.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

struct known_call {
    const char *name;
    size_t length;
    enum tc_role role;
};

static const struct known_call known_calls[] = {
#define TC_CALL(way, symbol, role, ...) {#symbol, sizeof #symbol - 1, TC_ROLE_##role},
#define TC_OTHER(name, role) {#name, sizeof #name - 1, TC_ROLE_##role},
#include "tracecp/calls.def"
};

static bool is_suffix(const char *word, size_t length)
{
    if (length == 4 && (memcmp(word, "ptsz", 4) == 0 || memcmp(word, "ptds", 4) == 0))
        return true;
    return length > 1 && word[0] == 'v' && strspn(word + 1, "0123456789") == length - 1;
}

size_t tc_call_base_name(const char **name)
{
    *name += strspn(*name, "_");
    const char *end = *name + strlen(*name);
    for (;;) {
        const char *mark = memrchr(*name, '_', (size_t)(end - *name));
        if (!mark || !is_suffix(mark + 1, (size_t)(end - mark - 1)))
            return (size_t)(end - *name);
        end = mark;
    }
}

static enum tc_role role_of_cuda_call(const char *name)
{
    size_t length = tc_call_base_name(&name);
    for (size_t i = 0; i < sizeof known_calls / sizeof *known_calls; i++) {
        const struct known_call *known = &known_calls[i];
        if (known->length >= length &&
            (known->name[length] == '\0' || known->name[length] == '_') &&
            memcmp(known->name, name, length) == 0)
            return length ? known->role : TC_ROLE_UNKNOWN;
    }
    return TC_ROLE_UNKNOWN;
}

/* HIP's calls that are not CUDA's with another prefix. */
static const struct {
    const char *name, *twin;
} hip_twins[] = {
    {"MemcpyWithStream", "cudaMemcpy"}, /* copies on a stream, and waits for it */
    {"MemcpyParam2D", "cuMemcpy2D"},
    {"MemcpyParam2DAsync", "cuMemcpy2DAsync"},
    {"ModuleLaunchKernel", "cuLaunchKernel"},
    {"ModuleLaunchCooperativeKernel", "cuLaunchKernel"},
    {"ExtModuleLaunchKernel", "cuLaunchKernel"},
    {"HccModuleLaunchKernel", "cuLaunchKernel"},
    {"ExtLaunchKernel", "cudaLaunchKernel"},
    {"ExtLaunchMultiKernelMultiDevice", "cudaLaunchKernel"},
    {"LaunchByPtr", "cudaLaunch"},
    {"HostMalloc", "cudaHostAlloc"},
    {"HostFree", "cudaFreeHost"},
    {"ExtMallocWithFlags", "cudaMalloc"},
    {"ExtStreamCreateWithCUMask", "cudaStreamCreate"},
    {"StreamGetDevice", "cudaGetDevice"},
    {"GetStreamDeviceId", "cudaGetDevice"},
    {"ExtGetLastError", "cudaGetLastError"},
    {"ModuleOccupancyMaxActiveBlocksPerMultiprocessor", "cuFuncGetAttribute"},
};

/* `name` is what follows "hip". */
static enum tc_role role_of_hip_call(const char *name, size_t length)
{
    char stem[80], twin[sizeof stem + 4];

    snprintf(stem, sizeof stem, "%.*s", (int)(length < sizeof stem ? length : sizeof stem), name);
    /* The per-thread forms end in _spt, and revised ones like hipGetDevicePropertiesR0600. */
    char *suffix = strstr(stem, "_spt") ? strstr(stem, "_spt") : strstr(stem, "R0");
    if (suffix)
        *suffix = '\0';
    for (size_t i = 0; i < sizeof hip_twins / sizeof *hip_twins; i++)
        if (strcmp(stem, hip_twins[i].name) == 0)
            return role_of_cuda_call(hip_twins[i].twin);
    snprintf(twin, sizeof twin, "cuda%s", stem);
    enum tc_role role = role_of_cuda_call(twin);
    if (role != TC_ROLE_UNKNOWN)
        return role;
    snprintf(twin, sizeof twin, "cu%s", strncmp(stem, "Drv", 3) == 0 ? stem + 3 : stem);
    return role_of_cuda_call(twin);
}

enum tc_role tc_role_of(const char *name)
{
    size_t length = tc_call_base_name(&name);

    return length > 3 && strncmp(name, "hip", 3) == 0 ? role_of_hip_call(name + 3, length - 3)
                                                      : role_of_cuda_call(name);
}
