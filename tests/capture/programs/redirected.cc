// Ends with std::cout's buffer gone. A global puts the old one back before libstdc++ flushes it.
#include <cuda_runtime_api.h>
#include <iostream>
#include <new>
#include <sstream>
#include <sys/mman.h>

static struct Restorer {
    std::streambuf *original = std::cout.rdbuf();
    ~Restorer()
    {
        std::cout.rdbuf(original);
    }
} restorer;

int main()
{
    void *memory = nullptr;
    cudaMalloc(&memory, 4);
    void *page = mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    std::cout.rdbuf(new (page) std::stringbuf);
    return mprotect(page, 4096, PROT_NONE);
}
