// Calls CUDA from every kind of C++ function. A comment names each line that the tests look for.
#include <cstdio>
#include <pthread.h>

#include <cuda_runtime_api.h>

static volatile int calls, rounds = 3;

namespace grid
{
struct Solver {
    __attribute__((always_inline)) static void wait()
    {
        calls += 1 + cudaDeviceSynchronize(); // inlined
    }

    template <typename T> __attribute__((noinline)) static T step(T value)
    {
        wait(); // first caller
        wait(); // second caller
        return value;
    }
};
} // namespace grid

int main()
{
    auto body = [](void *) -> void * {
        calls += 1 + cudaDeviceSynchronize(); // lambda
        return nullptr;
    };
    pthread_t thread;

    for (int i = 0; i < rounds; i++)
        grid::Solver::step(calls + 0); // loop
    pthread_create(&thread, nullptr, body, nullptr);
    pthread_join(thread, nullptr);
    std::printf("%d\n", calls);
}
