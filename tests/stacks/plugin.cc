// C++ for a C program to load. It needs nothing of CUDA until it is called.
#include <cstdio>
#include <dlfcn.h>
#include <pthread.h>
#include <stdexcept>
#include <unwind.h>

namespace
{
struct Announcer {
    ~Announcer()
    {
        std::puts("destroyed");
    }
};

void *leave_thread(void *)
{
    Announcer announcer;
    pthread_exit(nullptr);
}
} // namespace

extern "C" void call_back(void (*function)())
{
    // Built twice, this has the same return address in frames of two sizes.
    volatile char padding[FRAME_SIZE] = {};

    function();
    padding[0] = padding[1];
}

extern "C" void unwind(void (*function)())
{
    try {
        Announcer announcer;
        function();
        throw std::runtime_error("caught");
    } catch (const std::exception &error) {
        std::puts(error.what());
    }

    pthread_t thread;
    pthread_create(&thread, nullptr, leave_thread, nullptr);
    pthread_join(thread, nullptr);

    Dl_info provider;
    dladdr(reinterpret_cast<void *>(&_Unwind_RaiseException), &provider);
    std::puts(provider.dli_fname);
}
