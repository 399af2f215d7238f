/* Ranks that know RANK and WORLD_SIZE, as under torchrun, and share a current folder. */
#include <unistd.h>

#include "tests/distributed/programs/rank.h"

static const char path[] = "nccl-id";

bool join_launcher(struct rank *rank, ncclUniqueId *id)
{
    const char *number = getenv("RANK"), *count = getenv("WORLD_SIZE");
    if (!number || !count)
        return false;
    rank->number = (int)strtol(number, NULL, 10);
    rank->count = (int)strtol(count, NULL, 10);
    if (rank->number == 0) {
        CHECK(ncclGetUniqueId(id));
        FILE *file = fopen(path, "we");
        return file && (fwrite(id, sizeof *id, 1, file) == 1) & (fclose(file) == 0);
    }
    for (size_t got = 0; got != 1; usleep(2000)) {
        FILE *file = fopen(path, "re");
        if (file) {
            got = fread(id, sizeof *id, 1, file);
            fclose(file);
        }
    }
    return true;
}

void meet_on_hosts(void)
{
    fputs("this mode needs MPI\n", stderr);
    exit(2);
}

void leave_launcher(void)
{
}
