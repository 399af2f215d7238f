/*
 * libunwind puts off its clean-up of an ending thread until ThreadSanitizer has let go of that
 * thread, and then locks a mutex, which crashes the sanitizer. Here it leaks its cache instead.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
__attribute__((visibility("default"))) int pthread_key_create(pthread_key_t *key,
                                                              void (*destructor)(void *))
{
    Dl_info owner;
    if (destructor && dladdr((void *)destructor, &owner) && strstr(owner.dli_fname, "libunwind"))
        destructor = NULL;
    __typeof__(&pthread_key_create) real = dlsym(RTLD_NEXT, "pthread_key_create");
    return real(key, destructor);
}
