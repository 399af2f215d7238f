/* Replaces malloc with one that calls CUDA, and counts what the tracer asks of libc. */
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdbool.h>
#include <string.h>

#include "tests/programs/kernels.h"

#define EXPORT __attribute__((visibility("default")))

// NOLINTBEGIN(bugprone-reserved-identifier,readability-inconsistent-declaration-parameter-name)
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *memory, size_t size);

static uintptr_t tracer_start, tracer_size;
static __thread long allocations, locks;
static __thread bool calls_cuda;

#define IS_TRACER() ((uintptr_t)__builtin_return_address(0) - tracer_start < tracer_size)

EXPORT void *malloc(size_t size)
{
    allocations += IS_TRACER();
    if (calls_cuda) {
        calls_cuda = false;
        cudaStreamQuery(0);
    }
    return __libc_malloc(size);
}

EXPORT void *calloc(size_t count, size_t size)
{
    allocations += IS_TRACER();
    return __libc_calloc(count, size);
}

EXPORT void *realloc(void *memory, size_t size)
{
    allocations += IS_TRACER();
    return __libc_realloc(memory, size);
}

EXPORT int pthread_mutex_lock(pthread_mutex_t *mutex)
{
    static int (*real)(pthread_mutex_t *);
    if (!real)
        real = (int (*)(pthread_mutex_t *))dlsym(RTLD_NEXT, "pthread_mutex_lock");
    locks += IS_TRACER();
    return real(mutex);
}
// NOLINTEND(bugprone-reserved-identifier,readability-inconsistent-declaration-parameter-name)

static int find_tracer(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)size, (void)unused;
    for (int i = 0; strstr(object->dlpi_name, "libtracecp") && i < object->dlpi_phnum; i++) {
        if (object->dlpi_phdr[i].p_type == PT_LOAD && object->dlpi_phdr[i].p_flags & PF_X) {
            tracer_start = object->dlpi_addr + object->dlpi_phdr[i].p_vaddr;
            tracer_size = object->dlpi_phdr[i].p_memsz;
        }
    }
    return 0;
}

static void work(int steps)
{
    for (int i = 0; i < steps; i++) {
        launch(WORK, 0, 0);
        CHECK(cudaStreamSynchronize(0));
    }
}

int main(void)
{
    dl_iterate_phdr(find_tracer, NULL);
    start_device(0);
    calls_cuda = tracer_size > 0;
    work(10);
    printf("%ld locks at the start\n", locks);
    allocations = locks = 0;
    work(20000);
    printf("%ld allocations\n%ld locks\n", allocations, locks);
    return 0;
}
