/* Stream memory operations, and external semaphores, which here are a counter in a shared file.
 * Anybody may write the memory, so a thread of the driver watches it. */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/sim/driver/driver.h"

enum {
    POLL_NS = 20000,
    CONDITION_MASK = 3
};

struct access {
    char *address;
    uint64_t value;
    bool is_wide, writes;
    unsigned condition;
    uint64_t start;
    bool was_tried;
    struct sim_work *work;
    struct access *next;
};

/* Locked. */
static struct access *pending, last_write;
static bool is_watching;

static bool is_met(const struct access *a)
{
    uint64_t mask = a->is_wide ? UINT64_MAX : UINT32_MAX;
    uint64_t now = a->is_wide ? *(_Atomic uint64_t *)a->address : *(_Atomic uint32_t *)a->address;
    switch (a->condition & CONDITION_MASK) {
    case CU_STREAM_WAIT_VALUE_GEQ:
        return ((now - a->value) & mask) <= mask / 2;
    case CU_STREAM_WAIT_VALUE_EQ:
        return now == a->value;
    case CU_STREAM_WAIT_VALUE_AND:
        return now & a->value;
    default:
        return ~(now | a->value) & mask;
    }
}

/* Locked. When it ends, or 0 if it cannot yet. A stream's write has an exact time, however late
 * this thread gets to it. */
static uint64_t try_access(const struct access *a)
{
    if (a->writes) {
        if (a->is_wide)
            *(_Atomic uint64_t *)a->address = a->value;
        else
            *(_Atomic uint32_t *)a->address = (uint32_t)a->value;
        last_write = *a;
        return a->start;
    }
    if (!is_met(a))
        return 0;
    if (last_write.address == a->address && last_write.value == a->value)
        return sim_max(a->start, last_write.start);
    return a->was_tried ? sim_now() : a->start;
}

static void *watch(SIM_UNUSED void *unused)
{
    sim_lock();
    while (pending) {
        struct access **link = &pending;
        uint64_t end = 0;
        for (; *link; link = &(*link)->next) {
            if ((*link)->start > sim_now())
                continue;
            end = try_access(*link);
            (*link)->was_tried = true;
            if (end)
                break;
        }
        struct access *done = *link;
        if (done)
            *link = done->next;
        sim_unlock();
        if (done)
            sim_release_work(done->work, end);
        else
            nanosleep(&(struct timespec){0, POLL_NS}, NULL);
        free(done);
        sim_lock();
    }
    is_watching = false;
    sim_unlock();
    return NULL;
}

static void hold(void *argument, uint64_t start, struct sim_work *work)
{
    struct access *access = sim_allocate(sizeof *access);
    *access = *(struct access *)argument;
    access->start = start;
    access->work = work;
    sim_lock();
    access->next = pending;
    pending = access;
    if (!is_watching)
        sim_start_thread(watch);
    is_watching = true;
    sim_unlock();
}

/* The description is never freed: a graph may hold it. */
static CUresult submit(CUstream stream, struct access access)
{
    if (!access.address)
        return CUDA_ERROR_INVALID_VALUE;
    struct sim_work work = {.hold = hold, .argument = sim_allocate(sizeof access)};
    *(struct access *)work.argument = access;
    return sim_submit(stream, &work, sim_settings.launch_latency);
}

#define ACCESS(wide, writing) \
    submit(p->stream, (struct access){sim_pointer(p->addr), p->value, wide, writing, p->flags})

DRIVER_CALL(cuStreamWaitValue32_v2)
{
    return ACCESS(false, false);
}

DRIVER_CALL(cuStreamWaitValue64_v2)
{
    return ACCESS(true, false);
}

DRIVER_CALL(cuStreamWriteValue32_v2)
{
    return ACCESS(false, true);
}

DRIVER_CALL(cuStreamWriteValue64_v2)
{
    return ACCESS(true, true);
}

DRIVER_CALL(cuStreamBatchMemOp_v2)
{
    if (!p->paramArray || p->count >= 256)
        return CUDA_ERROR_INVALID_VALUE;
    for (unsigned i = 0; i < p->count; i++) {
        const struct CUstreamMemOpWaitValueParams_st *op = &p->paramArray[i].waitValue;
        bool is_wide = op->operation == CU_STREAM_MEM_OP_WAIT_VALUE_64 ||
                       op->operation == CU_STREAM_MEM_OP_WRITE_VALUE_64;
        bool writes = op->operation == CU_STREAM_MEM_OP_WRITE_VALUE_32 ||
                      op->operation == CU_STREAM_MEM_OP_WRITE_VALUE_64;
        if (is_wide || writes || op->operation == CU_STREAM_MEM_OP_WAIT_VALUE_32)
            TRY(submit(p->stream,
                       (struct access){sim_pointer(op->address), is_wide ? op->value64 : op->value,
                                       is_wide, writes, op->flags}));
    }
    return CUDA_SUCCESS;
}

DRIVER_CALL(cuImportExternalSemaphore)
{
    if (!p->extSem_out || !p->semHandleDesc ||
        p->semHandleDesc->type != CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_TIMELINE_SEMAPHORE_FD)
        return CUDA_ERROR_INVALID_VALUE;
    int file = p->semHandleDesc->handle.fd;
    void *counter = mmap(NULL, sizeof(uint64_t), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (counter == MAP_FAILED)
        return CUDA_ERROR_OPERATING_SYSTEM;
    close(file);
    return ANSWER(p->extSem_out, counter);
}

DRIVER_CALL(cuDestroyExternalSemaphore)
{
    return munmap(p->extSem, sizeof(uint64_t)) ? CUDA_ERROR_INVALID_HANDLE : CUDA_SUCCESS;
}

DRIVER_CALL(cuWaitExternalSemaphoresAsync)
{
    for (unsigned i = 0; i < p->numExtSems; i++)
        TRY(submit(p->stream, (struct access){(char *)p->extSemArray[i],
                                              p->paramsArray[i].params.fence.value, true, false}));
    return CUDA_SUCCESS;
}

DRIVER_CALL(cuSignalExternalSemaphoresAsync)
{
    for (unsigned i = 0; i < p->numExtSems; i++)
        TRY(submit(p->stream, (struct access){(char *)p->extSemArray[i],
                                              p->paramsArray[i].params.fence.value, true, true}));
    return CUDA_SUCCESS;
}
