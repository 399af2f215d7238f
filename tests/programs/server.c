/*
 * server LAYERS KERNEL_NS: a decoding server. Each line of input, "ID TOKENS", is a request, which
 * gets one line in answer. A token takes LAYERS kernels and one read-back. Every fourth request
 * gets a thread and a stream of its own, and one of -1 tokens hangs the device for a minute.
 */
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <stdint.h>

#include "tests/programs/kernels.h"

struct request {
    long id, tokens;
    cudaStream_t stream;
    uint32_t answer;
};

static long layers;
static unsigned long long kernel_ns;
static uint32_t *logits, *token;

static void decode(struct request *request)
{
    for (long i = 0; i < request->tokens; i++) {
        CHECK(
            cudaMemsetAsync(logits, (int)(request->answer >> 24), sizeof *logits, request->stream));
        for (long layer = 0; layer < layers; layer++)
            launch(layer % 2 ? CONSUME : PRODUCE, kernel_ns, request->stream);
        CHECK(
            cudaMemcpyAsync(token, logits, sizeof *token, cudaMemcpyDeviceToHost, request->stream));
        CHECK(cudaStreamSynchronize(request->stream)); // site: token
        request->answer = (request->answer ^ *token) * 2654435761U + 1;
    }
}

static void hang(const struct request *request)
{
    launch(WORK, 60000 * MS, request->stream);
    CHECK(cudaStreamSynchronize(request->stream)); // site: hang
}

static void *serve(void *argument)
{
    struct request *request = argument;
    char name[32];

    snprintf(name, sizeof name, "request %ld", request->id);
    nvtxRangePushA(name);
    decode(request);
    if (request->tokens < 0)
        hang(request);
    nvtxRangePop();
    return NULL;
}

static void serve_apart(struct request *request)
{
    pthread_t thread;

    request->stream = new_stream();
    CHECK(pthread_create(&thread, NULL, serve, request));
    pthread_join(thread, NULL);
    CHECK(cudaStreamDestroy(request->stream));
}

static char *next_line(char *line, int size)
{
    nvtxRangePushA("listening");
    line = fgets(line, size, stdin);
    nvtxRangePop();
    return line;
}

int main(int count, char **words)
{
    if (count != 3) {
        fprintf(stderr, "usage: %s LAYERS KERNEL_NS\n", words[0]);
        return 2;
    }
    layers = strtol(words[1], NULL, 10);
    kernel_ns = strtoull(words[2], NULL, 10);
    setvbuf(stdout, NULL, _IOLBF, 0);
    start_device(0);
    logits = device_memory(sizeof *logits);
    token = pinned_memory(sizeof *token);
    cudaStream_t stream = new_stream();
    puts("ready");
    for (char line[64], *rest; next_line(line, sizeof line);) {
        struct request request = {strtol(line, &rest, 10), .stream = stream};

        request.tokens = strtol(rest, NULL, 10);
        request.answer = (uint32_t)request.id * 2654435761U;
        if (request.id % 4 == 3)
            serve_apart(&request);
        else
            serve(&request);
        printf("%ld %08x\n", request.id, request.answer);
    }
    return 0;
}
