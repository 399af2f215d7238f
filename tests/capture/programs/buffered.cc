// Leaves output in each kind of buffer, with another thread holding the lock of stdin.
#include <cuda_runtime_api.h>
#include <iostream>
#include <stdio.h>
#include <thread>
#include <unistd.h>

int main()
{
    std::ios::sync_with_stdio(false);
    std::thread([] {
        flockfile(stdin);
        pause();
    }).detach();
    while (ftrylockfile(stdin) == 0)
        funlockfile(stdin);
    void *memory = nullptr;
    cudaMalloc(&memory, 4);
    printf("stdio\n");
    std::cout << "cout\n";
    fputs("file\n", fopen("result.txt", "w"));
    return 5;
}
