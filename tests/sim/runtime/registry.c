/* The kernels and variables that nvcc's generated code registers before main. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "tests/sim/runtime/runtime.h"

enum {
    BUCKETS = 4099
};

struct binary {
    void *image; /* first: a binary's handle is a pointer to this */
    _Atomic(CUlibrary) library;
    struct symbol *symbols;
};

struct symbol {
    const void *host;
    const char *name;
    struct binary *binary;
    size_t size; /* 0 for a kernel */
    void **managed;
    _Atomic(void *) on_device;
    _Atomic(struct symbol *) next_in_bucket;
    struct symbol *next_in_binary;
};

static _Atomic(struct symbol *) buckets[BUCKETS];
/* For changes only: a signal handler may call exit(), and so unregister, inside a look-up. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void take_lock(void)
{
    pthread_mutex_lock(&lock);
}

static void drop_lock(void)
{
    pthread_mutex_unlock(&lock);
}

/* A forked child unregisters its binaries when it exits. */
__attribute__((constructor)) static void survive_fork(void)
{
    pthread_atfork(take_lock, drop_lock, drop_lock);
}

static _Atomic(struct symbol *) *link_to(const void *host)
{
    _Atomic(struct symbol *) *link = &buckets[(uintptr_t)host % BUCKETS];
    while (*link && (*link)->host != host)
        link = &(*link)->next_in_bucket;
    return link;
}

static struct symbol *find(const void *host)
{
    struct symbol *symbol = buckets[(uintptr_t)host % BUCKETS];
    while (symbol && symbol->host != host)
        symbol = symbol->next_in_bucket;
    return symbol;
}

static void add(void **handle, const void *host, const char *name, size_t size, void **managed)
{
    struct binary *binary = (struct binary *)handle;
    take_lock();
    if (!find(host)) {
        struct symbol *symbol = sim_allocate(sizeof *symbol);
        *symbol = (struct symbol){host, name, binary, size, managed, NULL, NULL, binary->symbols};
        *link_to(host) = binary->symbols = symbol;
    }
    drop_lock();
}

/* Threads may race to make something. All of them use the first that was made. */
#define PUBLISH(shared, made)                                \
    do {                                                     \
        __typeof__(made) none = NULL;                        \
        atomic_compare_exchange_strong(shared, &none, made); \
    } while (0)

const char *sim_runtime_kernel_name(const void *kernel)
{
    sim_launch_report(); /* opens the driver */
    struct symbol *symbol = find(kernel);
    if (symbol)
        return symbol->name;
    return sim_driver ? sim_driver->kernel_name(kernel) : NULL;
}

static cudaError_t load_kernel(struct symbol *symbol)
{
    struct binary *binary = symbol->binary;
    CUlibrary library;
    CUkernel kernel;
    if (!binary->library) {
        TRY(DRIVER(cuLibraryLoadData, &library, binary->image, NULL, NULL, 0, NULL, NULL, 0));
        PUBLISH(&binary->library, library);
    }
    TRY(DRIVER(cuLibraryGetKernel, &kernel, binary->library, symbol->name));
    PUBLISH(&symbol->on_device, (void *)kernel);
    return cudaSuccess;
}

cudaError_t sim_find_kernel(const void *kernel, CUfunction *function)
{
    TRY(sim_use_context());
    struct symbol *symbol = find(kernel);
    if (!symbol || symbol->size) {
        *function = (CUfunction)kernel;
        return sim_driver->kernel_name(kernel) ? cudaSuccess : cudaErrorInvalidDeviceFunction;
    }
    if (!symbol->on_device)
        TRY(load_kernel(symbol));
    *function = symbol->on_device;
    return cudaSuccess;
}

static char *place_variable(struct symbol *symbol)
{
    if (!symbol->on_device)
        PUBLISH(&symbol->on_device,
                sim_driver->allocate_variable(symbol->size, symbol->managed != NULL));
    return symbol->on_device;
}

cudaError_t sim_find_variable(const void *host, char **address, size_t *size)
{
    TRY(sim_use_context());
    struct symbol *symbol = find(host);
    if (!symbol || !symbol->size)
        return cudaErrorInvalidSymbol;
    *address = place_variable(symbol);
    *size = symbol->size;
    return cudaSuccess;
}

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): nvcc chose these names
SIM_EXPORT void **__cudaRegisterFatBinary(void *image)
{
    struct binary *binary = sim_allocate(sizeof *binary);
    binary->image = image;
    return &binary->image;
}

SIM_EXPORT void __cudaRegisterFatBinaryEnd(SIM_UNUSED void **handle)
{
}

/* The symbols are not freed: another thread may be launching one while this one exits. */
SIM_EXPORT void __cudaUnregisterFatBinary(void **handle)
{
    take_lock();
    for (struct symbol *s = ((struct binary *)handle)->symbols; s; s = s->next_in_binary)
        *link_to(s->host) = s->next_in_bucket;
    drop_lock();
}

/* The arguments left off the ends of these three are of no use here. */
SIM_EXPORT void __cudaRegisterFunction(void **handle, const char *host, SIM_UNUSED char *device,
                                       const char *name)
{
    add(handle, host, name, 0, NULL);
}

SIM_EXPORT void __cudaRegisterVar(void **handle, char *host, SIM_UNUSED char *device,
                                  const char *name, SIM_UNUSED int external, size_t size)
{
    add(handle, host, name, size, NULL);
}

SIM_EXPORT void __cudaRegisterManagedVar(void **handle, void **host, SIM_UNUSED char *device,
                                         const char *name, SIM_UNUSED int external, size_t size)
{
    add(handle, (void *)host, name, size, host);
}

SIM_EXPORT char __cudaInitModule(void **handle)
{
    if (sim_use_context() != cudaSuccess)
        return 0;
    for (struct symbol *s = ((struct binary *)handle)->symbols; s; s = s->next_in_binary)
        if (s->managed)
            *s->managed = place_variable(s);
    return 1;
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
