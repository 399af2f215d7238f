/* Ranks that mpirun started. */
#include <mpi.h>

#include "tests/distributed/programs/rank.h"

bool join_launcher(struct rank *rank, ncclUniqueId *id)
{
    CHECK(MPI_Init(NULL, NULL));
    CHECK(MPI_Comm_rank(MPI_COMM_WORLD, &rank->number));
    CHECK(MPI_Comm_size(MPI_COMM_WORLD, &rank->count));
    if (rank->number == 0)
        CHECK(ncclGetUniqueId(id));
    CHECK(MPI_Bcast(id, sizeof *id, MPI_BYTE, 0, MPI_COMM_WORLD));
    return true;
}

void meet_on_hosts(void)
{
    CHECK(MPI_Barrier(MPI_COMM_WORLD));
}

void leave_launcher(void)
{
    CHECK(MPI_Finalize());
}
