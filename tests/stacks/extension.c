/*
 * A Python extension that waits for the GPU as PyTorch does: without the GIL, and on a thread of
 * its own for a backward pass. It declares its part of the stable ABI, so one build fits them all.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <stddef.h>
#include <stdint.h>

#include <cuda_runtime_api.h>

#define METH_NOARGS 4
#define ABI_VERSION 3

struct method {
    const char *name;
    void *(*function)(void *self, void *unused);
    int flags;
    const char *documentation;
};

/* Without the GIL an object's header is longer, and there is no stable ABI. */
struct free_threaded_start {
    uint64_t owner;
    uint32_t flags, own_references;
};

struct module {
    ptrdiff_t references;
    void *type, *initializer;
    ptrdiff_t index;
    void *copy;
    const char *name, *documentation;
    ptrdiff_t state_size;
    struct method *methods;
    void *slots, *traverse, *clear, *free;
};

// NOLINTBEGIN(readability-identifier-naming)
void *PyModule_Create2(struct module *module, int abi_version);
void *PyEval_SaveThread(void);
void PyEval_RestoreThread(void *thread);
void *PyLong_FromLong(long value);
// NOLINTEND(readability-identifier-naming)

static void *synchronize(void *self, void *unused)
{
    void *thread = PyEval_SaveThread();
    cudaError_t result = cudaDeviceSynchronize(); /* sync */

    (void)self;
    (void)unused;
    PyEval_RestoreThread(thread);
    return PyLong_FromLong(result);
}

static void *submit(void *self, void *unused)
{
    static void *memory;

    (void)self;
    (void)unused;
    if (!memory)
        cudaMalloc(&memory, 1);
    return PyLong_FromLong(cudaMemsetAsync(memory, 0, 1, NULL));
}

static void *work_as_autograd(void *result)
{
    pthread_setname_np(pthread_self(), "pt_autograd_0");
    *(cudaError_t *)result = cudaDeviceSynchronize();
    return NULL;
}

static void *run_backward(void *self, void *unused)
{
    void *thread = PyEval_SaveThread();
    cudaError_t result = cudaErrorUnknown;
    pthread_t worker;

    (void)self;
    (void)unused;
    if (pthread_create(&worker, NULL, work_as_autograd, &result) == 0)
        pthread_join(worker, NULL);
    PyEval_RestoreThread(thread);
    return PyLong_FromLong(result);
}

// NOLINTNEXTLINE(readability-identifier-naming)
__attribute__((visibility("default"))) void *PyInit_device(void)
{
    static struct method methods[] = {{"synchronize", synchronize, METH_NOARGS, NULL},
                                      {"submit", submit, METH_NOARGS, NULL},
                                      {"run_backward", run_backward, METH_NOARGS, NULL},
                                      {NULL, NULL, 0, NULL}};
    static struct {
        struct free_threaded_start start;
        struct module module;
    } both = {{.own_references = UINT32_MAX},
              {.references = 1, .name = "device", .state_size = -1, .methods = methods}};
    int (*set_gil)(void *module, intptr_t is_not_used) =
        (__typeof__(set_gil))dlsym(RTLD_DEFAULT, "PyUnstable_Module_SetGIL");
    void *module = PyModule_Create2(set_gil ? (void *)&both : &both.module, ABI_VERSION);

    if (module && set_gil)
        set_gil(module, 1);
    return module;
}
