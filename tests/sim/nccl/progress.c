/* One thread for each rank carries out its kernels. Every request is a meeting in two rounds: all
 * members arrive with their inputs, and then all have taken their outputs. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "tests/sim/nccl/internal.h"

enum {
    LATENCY_NS = 12000,
    /* For the other members to wake before the end that they are about to learn of. */
    NOTICE_NS = 50000
};

struct plan {
    bool is_replayed;
    size_t count;
    struct request requests[];
};

struct meeting {
    struct request request;
    enum {
        NOT_BEGUN,
        ARRIVED,
        FINISHED,
        OVER
    } phase;
    uint64_t number, end;
};

struct kernel {
    struct sim_work *work;
    uint64_t start;
    struct kernel *next;
    size_t count;
    struct meeting meetings[];
};

static bool is_link(const struct request *request)
{
    return request->function >= SEND;
}

/* A link has the sender as member 0, and the receiver as member 1. */
static struct seat *seat_of(const struct request *request, int member)
{
    struct member *members = request->comm->shared->members;
    int self = request->comm->rank;
    if (!is_link(request))
        return &members[member].seat;
    return request->function == SEND ? &members[self].links[request->other][member]
                                     : &members[request->other].links[self][member];
}

static struct seat *own_seat(const struct request *request)
{
    return seat_of(request, is_link(request) ? request->function == RECEIVE : request->comm->rank);
}

static int member_count(const struct request *request)
{
    return is_link(request) ? 2 : request->comm->size;
}

static void tell_members(const struct request *request)
{
    for (int rank = 0; rank < request->comm->size; rank++)
        if (!is_link(request) || rank == request->other)
            nccl_ring(request->comm, rank);
}

static void arrive(struct meeting *meeting, uint64_t start)
{
    const struct request *request = &meeting->request;
    struct seat *seat = own_seat(request);
    size_t bytes = nccl_input_bytes(request);
    if (bytes)
        memcpy(nccl_outbox(request->comm, request->comm->rank, request->other, is_link(request)),
               request->input, bytes);
    seat->start = start;
    seat->function = is_link(request) ? SEND : request->function;
    seat->bytes = request->count * nccl_type_size(request->type);
    meeting->number = ++seat->arrived;
}

static bool try_to_finish(struct meeting *meeting)
{
    const struct request *request = &meeting->request;
    struct seat *own = own_seat(request);
    uint64_t last_start = 0;
    for (int i = 0; i < member_count(request); i++) {
        const struct seat *seat = seat_of(request, i);
        if (seat->arrived < meeting->number)
            return false;
        if (seat->function != own->function || seat->bytes != own->bytes)
            sim_violation("the ranks of a communicator disagree about its collective %llu",
                          (unsigned long long)meeting->number);
        last_start = sim_max(last_start, seat->start);
    }
    nccl_deliver(request);
    uint64_t bytes_per_us = sim_max((uint64_t)sim_switch("SIM_NCCL_BYTES_PER_US", 20000), 1);
    own->finish =
        sim_max(last_start + LATENCY_NS + own->bytes * 1000 / bytes_per_us, sim_now() + NOTICE_NS);
    own->finished = meeting->number;
    return true;
}

static bool try_to_end(struct meeting *meeting)
{
    for (int i = 0; i < member_count(&meeting->request); i++) {
        const struct seat *seat = seat_of(&meeting->request, i);
        if (seat->finished < meeting->number)
            return false;
        meeting->end = sim_max(meeting->end, seat->finish);
    }
    return true;
}

static bool seat_is_free(const struct kernel *kernel, size_t index)
{
    const struct seat *seat = own_seat(&kernel->meetings[index].request);
    for (size_t i = 0; i < index; i++)
        if (kernel->meetings[i].phase != OVER && own_seat(&kernel->meetings[i].request) == seat)
            return false;
    return true;
}

/* The kernel's end, or 0 while it waits for a peer. */
static uint64_t advance(struct kernel *kernel)
{
    uint64_t end = 0;
    bool waits = false;
    for (size_t i = 0; i < kernel->count; i++) {
        struct meeting *meeting = &kernel->meetings[i];
        if (meeting->phase == NOT_BEGUN && seat_is_free(kernel, i)) {
            arrive(meeting, kernel->start);
            meeting->phase = ARRIVED;
            tell_members(&meeting->request);
        }
        if (meeting->phase == ARRIVED && try_to_finish(meeting)) {
            meeting->phase = FINISHED;
            tell_members(&meeting->request);
        }
        if (meeting->phase == FINISHED && try_to_end(meeting))
            meeting->phase = OVER;
        waits |= meeting->phase != OVER;
        end = sim_max(end, meeting->end);
    }
    return waits ? 0 : end;
}

static void *make_progress(void *argument)
{
    ncclComm_t comm = argument;
    const struct sim_interface *driver = nccl_driver();
    for (;;) {
        unsigned bell = comm->shared->members[comm->rank].bell;
        pthread_mutex_lock(&comm->lock);
        struct kernel *kernel = comm->started;
        pthread_mutex_unlock(&comm->lock);
        if (!kernel && comm->closing)
            return NULL;
        bool lacks_input = kernel && kernel->meetings[0].phase == NOT_BEGUN &&
                           !driver->effects_done(kernel->start);
        uint64_t end = kernel && !lacks_input ? advance(kernel) : 0;
        if (kernel && !end && comm->aborted)
            end = sim_max(sim_now(), kernel->start + 1);
        if (!end) {
            nccl_doze(comm, bell, lacks_input);
            continue;
        }
        pthread_mutex_lock(&comm->lock);
        comm->started = kernel->next;
        pthread_mutex_unlock(&comm->lock);
        driver->release(kernel->work, end);
        free(kernel);
    }
}

static void start_kernel(void *argument, uint64_t start, struct sim_work *work)
{
    struct plan *plan = argument;
    ncclComm_t comm = plan->requests[0].comm;
    struct kernel *kernel = sim_allocate(sizeof *kernel + plan->count * sizeof(struct meeting));
    *kernel = (struct kernel){work, start, NULL, plan->count};
    for (size_t i = 0; i < plan->count; i++)
        kernel->meetings[i].request = plan->requests[i];
    if (!plan->is_replayed)
        free(plan);
    pthread_mutex_lock(&comm->lock);
    struct kernel **last = &comm->started;
    while (*last)
        last = &(*last)->next;
    *last = kernel;
    nccl_ring(comm, comm->rank);
    pthread_mutex_unlock(&comm->lock);
}

void nccl_attach_to_next_kernel(const struct request *requests, size_t count, bool is_replayed)
{
    struct plan *plan = sim_allocate(sizeof *plan + count * sizeof *requests);
    *plan = (struct plan){is_replayed, count};
    memcpy(plan->requests, requests, count * sizeof *requests);
    nccl_driver()->hold_next_kernel(start_kernel, plan);
}

void nccl_start_progress(ncclComm_t comm)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_mutex_init(&comm->lock, NULL);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_create(&comm->thread, NULL, make_progress, comm);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void nccl_stop_progress(ncclComm_t comm)
{
    comm->closing = true;
    nccl_ring(comm, comm->rank);
    pthread_join(comm->thread, NULL);
}
