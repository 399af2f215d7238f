/*
 * A Python extension that waits for the GPU as PyTorch does: without the GIL, and on a thread of
 * its own for a backward pass. It declares its part of the stable ABI, so one build fits them all.
 */
#include <pthread.h>
#include <stddef.h>

#include <cuda_runtime_api.h>

#define METH_NOARGS 4
#define ABI_VERSION 3

struct method {
    const char *name;
    void *(*function)(void *self, void *unused);
    int flags;
    const char *documentation;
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
                                      {"run_backward", run_backward, METH_NOARGS, NULL},
                                      {NULL, NULL, 0, NULL}};
    static struct module module = {
        .references = 1, .name = "device", .state_size = -1, .methods = methods};

    return PyModule_Create2(&module, ABI_VERSION);
}
