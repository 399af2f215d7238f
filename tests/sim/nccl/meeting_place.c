/* A communicator's shared memory. It has no name, so nothing is left behind after a kill. */
#include <fcntl.h>
#include <linux/futex.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/sim/nccl/internal.h"

/* The seats take the place of one outbox. */
static size_t place_size(int ranks)
{
    return (size_t)(1 + ranks * (ranks + 1)) * OUTBOX_BYTES;
}

ncclResult_t nccl_create_place(struct address *address)
{
    *address = (struct address){0, getpid(), memfd_create("simulated NCCL", MFD_CLOEXEC)};
    bool made = address->file >= 0 &&
                ftruncate(address->file, (off_t)place_size(MOST_RANKS)) == 0 &&
                getrandom(&address->hash, sizeof address->hash, 0) > 0;
    return made ? ncclSuccess : ncclSystemError;
}

ncclResult_t nccl_enter_place(ncclComm_t comm)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/fd/%d", comm->address.process, comm->address.file);
    int file = open(path, O_RDWR | O_CLOEXEC);
    if (file < 0)
        return ncclSystemError;
    void *memory = mmap(NULL, place_size(comm->size), PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_NORESERVE, file, 0);
    close(file);
    if (memory == MAP_FAILED)
        return ncclSystemError;
    madvise(memory, place_size(comm->size), MADV_DONTDUMP);
    comm->shared = memory;
    comm->shared->joined++;
    return ncclSuccess;
}

void nccl_leave_place(ncclComm_t comm)
{
    munmap(comm->shared, place_size(comm->size));
}

char *nccl_outbox(ncclComm_t comm, int rank, int peer, bool is_link)
{
    int number = 1 + rank * (comm->size + 1) + (is_link ? peer : comm->size);
    return (char *)comm->shared + (size_t)number * OUTBOX_BYTES;
}

void nccl_ring(ncclComm_t comm, int rank)
{
    atomic_uint *bell = &comm->shared->members[rank].bell;
    ++*bell;
    syscall(SYS_futex, bell, FUTEX_WAKE, 1, NULL, NULL, 0);
}

void nccl_doze(ncclComm_t comm, unsigned seen, bool briefly)
{
    syscall(SYS_futex, &comm->shared->members[comm->rank].bell, FUTEX_WAIT, seen,
            briefly ? &(struct timespec){0, 50000} : NULL, NULL, 0);
}
