/* One rank of a job: `rank READBACKS [die]`. It forks a worker that never uses CUDA. */
#include <cuda_runtime_api.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    void *device;
    int value;

    if (argc < 2 || cudaMalloc(&device, sizeof value) != cudaSuccess)
        return 1;
    pid_t worker = fork();
    if (worker == 0)
        exit(0);
    waitpid(worker, NULL, 0);

    for (int left = atoi(argv[1]); left > 0; left--) {
        cudaMemset(device, 0, sizeof value);
        cudaMemcpy(&value, device, sizeof value, cudaMemcpyDeviceToHost); /* the read-back */
    }
    if (argc > 2)
        raise(SIGKILL);
    return cudaMemset(device, 0, sizeof value) != cudaSuccess ||
           cudaDeviceSynchronize() != cudaSuccess;
}
