/*
 * ranks MODE [THREADS]: a job on NCCL, of threads or of a launcher's processes.
 * MODE is "values", one of train.c's, or has "one-thread".
 */
#include <pthread.h>
#include <string.h>

#include "tests/distributed/programs/rank.h"

enum {
    MOST_THREADS = 8
};

static ncclUniqueId id;
static int devices;

static void *run(void *argument)
{
    struct rank *rank = argument;
    start_device(rank->number % devices);
    rank->stream = new_stream();
    CHECK(ncclCommInitRank(&rank->world, rank->count, id, rank->number));
    if (strcmp(rank->mode, "values") == 0)
        check_values(rank);
    else
        train(rank);
    CHECK(ncclCommDestroy(rank->world));
    return NULL;
}

static void run_threads(const char *mode, int count)
{
    struct rank ranks[MOST_THREADS];
    pthread_t threads[MOST_THREADS];
    CHECK(ncclGetUniqueId(&id));
    for (int i = 0; i < count; i++) {
        ranks[i] = (struct rank){.number = i, .count = count, .mode = mode};
        CHECK(pthread_create(&threads[i], NULL, run, &ranks[i]));
    }
    for (int i = 0; i < count; i++)
        CHECK(pthread_join(threads[i], NULL));
}

int main(int argc, char **argv)
{
    struct rank rank = {.mode = argv[1], .count = argc > 2 ? (int)strtol(argv[2], NULL, 10) : 0};
    bool has_threads = rank.count > 0;
    if (argc < 2 || rank.count > MOST_THREADS || (!has_threads && !join_launcher(&rank, &id))) {
        fputs("usage: ranks MODE THREADS, or ranks MODE under a launcher\n", stderr);
        return 2;
    }
    CHECK(cudaGetDeviceCount(&devices));
    if (devices >= rank.count && strstr(rank.mode, "one-thread"))
        drive_from_one_thread(rank.mode);
    else if (devices >= rank.count && has_threads)
        run_threads(rank.mode, rank.count);
    else if (devices >= rank.count)
        run(&rank);
    if (!has_threads)
        leave_launcher();
    return devices >= rank.count ? 0 : EXIT_SKIPPED;
}
