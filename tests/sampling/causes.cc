// Keeps the device waiting in each of the named ways, and prints when it did.
// Usage: causes STEPS MILLISECONDS CAUSE...
#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include <dlfcn.h>
#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

#include <cuda_runtime_api.h>

namespace
{

long long length_ns;
volatile unsigned sink;

long long read_clock()
{
    timespec now{};
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

void nap()
{
    timespec length{length_ns / 1000000000, length_ns % 1000000000};
    sink = nanosleep(&length, nullptr); // nap
}

bool has_lasted(timespec &start, timespec now)
{
    if (start.tv_sec == 0 && start.tv_nsec == 0)
        start = now;
    return (now.tv_sec - start.tv_sec) * 1000000000LL + now.tv_nsec - start.tv_nsec >= length_ns;
}

// A macro, to be on the line that uses it.
#define SPIN()                                                                      \
    for (timespec start{}, now{};                                                   \
         !clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now) && !has_lasted(start, now);) \
        for (int i = 0; i < 100000; i++)                                            \
    sink = sink + 1

void computing()
{
    SPIN(); // computing
}

void sleeping()
{
    std::this_thread::sleep_for(std::chrono::nanoseconds(length_ns)); // sleeping
    sink = 0;
}

void reading()
{
    static std::vector<char> room(2 << 20);
    static int file = fileno(tmpfile());
    static ssize_t size = write(file, room.data(), room.size());
    for (long long left_ns = length_ns; left_ns > 0; left_ns -= 200000)
        sink = pread(file, room.data(), size, 0); // reading
}

void receiving()
{
    static int ends[2];
    static int failed = pipe(ends);
    std::thread other([] {
        nap();
        sink = write(ends[1], "x", 1) + failed;
    });
    char byte;
    ssize_t got = read(ends[0], &byte, 1); // receiving
    other.join();
    sink = got;
}

void locking()
{
    std::mutex mutex;
    std::condition_variable changed;
    bool is_done = false;
    std::thread other([&] {
        nap();
        std::lock_guard<std::mutex> held(mutex);
        is_done = true;
        changed.notify_one();
    });
    std::unique_lock<std::mutex> held(mutex);
    changed.wait(held, [&] { return is_done; }); // locking
    held.unlock();
    other.join();
}

void joining()
{
    std::thread other(nap);
    other.join(); // joining
}

void contending()
{
    static std::mutex mutex;
    std::atomic<bool> is_held{false};
    std::thread other([&] {
        std::lock_guard<std::mutex> held(mutex);
        is_held = true;
        SPIN(); // holder
    });
    while (!is_held)
        sched_yield();
    mutex.lock(); // contending
    mutex.unlock();
    other.join();
}

// Shares one core with another thread.
void crowded()
{
    cpu_set_t before, one;
    sched_getaffinity(0, sizeof before, &before);
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    std::atomic<bool> is_done{false};
    std::thread other([&] {
        while (!is_done) {
        }
    });
    SPIN(); // crowded
    is_done = true;
    other.join();
    sched_setaffinity(0, sizeof before, &before);
}

void importing()
{
    static void *library;
    setenv("LOADING_NS", std::to_string(length_ns).c_str(), 1);
    if (library)
        dlclose(library);
    library = dlopen("slow_to_load.so", RTLD_NOW); // importing
}

void compiling()
{
    static void *nvrtc = dlopen("libnvrtc.so", RTLD_NOW);
    if (!nvrtc)
        exit(77);
    auto create = reinterpret_cast<int (*)(void **, const char *, void *, int, void *, void *)>(
        dlsym(nvrtc, "nvrtcCreateProgram"));
    auto compile =
        reinterpret_cast<int (*)(void *, int, void *)>(dlsym(nvrtc, "nvrtcCompileProgram"));
    static int count;
    std::string source =
        "__global__ void k(float *x) { *x = sinf(*x + " + std::to_string(count++) + "); }";
    void *program = nullptr;
    create(&program, source.c_str(), nullptr, 0, nullptr, nullptr);
    sink = compile(program, 0, nullptr); // compiling
    if (sink != 0)
        exit(77);
}

long long time_waited_for_core()
{
    static int file = open("/proc/thread-self/schedstat", O_RDONLY);
    char text[96] = "", *second = nullptr;
    sink = pread(file, text, sizeof text - 1, 0);
    strtoll(text, &second, 10);
    return strtoll(second, nullptr, 10);
}

void use_device(void *memory)
{
    cudaMemsetAsync(memory, 0, 1);
    cudaDeviceSynchronize();
}

} // namespace

int main(int argc, char **argv)
{
    const std::map<std::string, void (*)()> causes = {
        {"computing", computing},   {"sleeping", sleeping}, {"reading", reading},
        {"receiving", receiving},   {"locking", locking},   {"joining", joining},
        {"contending", contending}, {"crowded", crowded},   {"importing", importing},
        {"compiling", compiling}};
    void *memory = nullptr;
    const char *separator = "[";

    reading();
    if (std::find(argv, argv + argc, std::string("compiling")) != argv + argc)
        compiling();
    length_ns = static_cast<long long>(std::stod(argv[2]) * 1e6);
    cudaMalloc(&memory, 1);
    for (int step = std::stoi(argv[1]); step > 0; step--) {
        use_device(memory);
        for (int i = 3; i < argc; i++) {
            long long waited_ns = time_waited_for_core(), start_ns = read_clock();
            causes.at(argv[i])();
            printf("%s[\"%s\", %lld, %lld, %lld]", separator, argv[i], start_ns, read_clock(),
                   time_waited_for_core() - waited_ns);
            separator = ",";
        }
    }
    use_device(memory);
    puts("]");
}
