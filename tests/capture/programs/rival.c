/* rival LAUNCHES [subscribe]: starts using CUPTI part-way through, as torch.profiler does. */
#include <cupti.h>

#include "tests/programs/kernels.h"

enum {
    BUFFER_SIZE = 1 << 20
};

static int kernels, others;

static void lend(uint8_t **buffer, size_t *size, size_t *most_records)
{
    *buffer = malloc(BUFFER_SIZE);
    *size = BUFFER_SIZE;
    *most_records = 0;
}

static void take_back(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size, size_t used)
{
    (void)context, (void)stream, (void)size;
    CUpti_Activity *record = NULL;
    while (cuptiActivityGetNextRecord(buffer, used, &record) == CUPTI_SUCCESS) {
        if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
            kernels++;
        else
            others++;
    }
    free(buffer);
}

static void ignore(void *user, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data)
{
    (void)user, (void)domain, (void)id, (void)data;
}

static void work(long launches)
{
    for (long i = 0; i < launches; i++) {
        launch(WORK, US, 0);
        CHECK(cudaDeviceSynchronize());
    }
}

int main(int count, char **words)
{
    work(count > 1 ? strtol(words[1], NULL, 10) : 0);
    CUpti_SubscriberHandle subscriber;
    if (count > 2)
        CHECK(cuptiSubscribe(&subscriber, ignore, NULL));
    CHECK(cuptiActivityRegisterCallbacks(lend, take_back));
    CHECK(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
    work(7);
    CHECK(cuptiActivityDisable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
    CHECK(cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
    printf("%d kernels, %d others\n", kernels, others);
    work(1);
    return 0;
}
