/* Does what a sampler is most likely to disturb, and prints what it noticed. */
#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cuda_profiler_api.h>
#include <cuda_runtime_api.h>

#include "common/array.h"
#include "tests/programs/program.h"

static void spin(unsigned long long ns)
{
    for (unsigned long long until = now_ns() + ns; now_ns() < until;)
        continue;
}

static volatile sig_atomic_t signals_seen;

static void count_signal(int number)
{
    (void)number;
    signals_seen++;
}

static int short_sleeps(const char *unused)
{
    int failures = 0;

    (void)unused;
    for (int number = 1; number <= SIGRTMAX; number++)
        sigaction(number, &(struct sigaction){.sa_handler = count_signal}, NULL);
    for (int i = 0; i < 1000; i++) {
        spin(100 * US);
        failures += nanosleep(&(struct timespec){0, 20 * US}, NULL) != 0;
        failures += ppoll(NULL, 0, &(struct timespec){0, 20 * US}, NULL) != 0;
    }
    return failures + signals_seen;
}

/* Each open() must give the lowest number that is free, which is known. */
static int lowest_descriptors(const char *unused)
{
    int surprises = 0;

    (void)unused;
    close(STDIN_FILENO);
    for (unsigned long long until = now_ns() + 200 * MS; now_ns() < until;) {
        int file = open("/dev/null", O_RDONLY);

        surprises += file != STDIN_FILENO;
        close(file);
    }
    return surprises;
}

static int early_pipe[2];

/* The sampler has started since the pipe was made, and must not hold its end open. */
static int closed_pipe(const char *unused)
{
    struct pollfd end = {early_pipe[0], POLLIN, 0};

    (void)unused;
    close(early_pipe[1]);
    return poll(&end, 1, 20000) != 1;
}

static int visit(struct dl_phdr_info *module, size_t size, void *unused)
{
    (void)module;
    (void)size;
    (void)unused;
    return 1;
}

/* A child that inherited the loader's lock would hang here. */
static int forks(const char *unused)
{
    int failures = 0;

    (void)unused;
    for (int i = 0; i < 100; i++) {
        int status;
        pid_t child = fork();

        if (child == 0) {
            alarm(20);
            _exit(dl_iterate_phdr(visit, NULL) != 1);
        }
        spin(300 * US);
        failures += wait(&status) != child || status != 0;
    }
    return failures;
}

static int unloading(const char *library)
{
    for (int i = 0; i < 300; i++) {
        void *plugin = dlopen(library, RTLD_NOW);
        int (*work)(unsigned long long ns) =
            plugin ? (__typeof__(work))dlsym(plugin, "work") : NULL;

        if (!work || work(200 * US) != 0 || dlclose(plugin) != 0)
            return 1;
    }
    return 0;
}

static void *work_briefly(void *unused)
{
    CHECK(cudaDeviceSynchronize());
    spin(200 * US);
    host_work(200 * US);
    return unused;
}

static int ending_threads(const char *unused)
{
    (void)unused;
    for (int i = 0; i < 100; i++) {
        pthread_t threads[3];

        for (size_t j = 0; j < TC_LENGTH(threads); j++)
            CHECK(pthread_create(&threads[j], NULL, work_briefly, NULL));
        for (size_t j = 0; j < TC_LENGTH(threads); j++)
            CHECK(pthread_join(threads[j], NULL));
    }
    return 0;
}

static bool is_sampled(void)
{
    DIR *threads = opendir("/proc/self/task");
    bool has_sampler = false;

    for (struct dirent *thread; threads && (thread = readdir(threads));) {
        char path[300], name[32] = "";

        snprintf(path, sizeof path, "/proc/self/task/%s/comm", thread->d_name);
        FILE *file = fopen(path, "r");
        has_sampler |= file && fgets(name, sizeof name, file) && !strcmp(name, "tracecp-sample\n");
        if (file)
            fclose(file);
    }
    if (threads)
        closedir(threads);
    return has_sampler;
}

static bool becomes_sampled(bool wanted)
{
    for (int i = 0; i < 2000 && is_sampled() != wanted; i++)
        host_work(10 * MS);
    return is_sampled() == wanted;
}

/* Under TRACECP_CAPTURE=profiler the sampler's thread exists only within the range. */
static int range(void)
{
    host_work(100 * MS);
    int surprises = is_sampled();
    CHECK(cudaProfilerStart());
    surprises += !becomes_sampled(true);
    CHECK(cudaProfilerStop());
    return surprises + !becomes_sampled(false);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        int (*run)(const char *argument);
    } scenarios[] = {{"short_sleeps", short_sleeps}, {"lowest_descriptors", lowest_descriptors},
                     {"closed_pipe", closed_pipe},   {"forks", forks},
                     {"unloading", unloading},       {"ending_threads", ending_threads}};

    CHECK(argc < 3 || pipe(early_pipe));
    CHECK(cudaDeviceSynchronize());
    if (!strcmp(argv[1], "range"))
        printf("%d surprises\n", range());
    for (size_t i = 0; i < TC_LENGTH(scenarios); i++) {
        if (!strcmp(argv[1], scenarios[i].name)) {
            CHECK(!becomes_sampled(true));
            host_work(20 * MS);
            printf("%d surprises\n", scenarios[i].run(argv[2]));
        }
    }
    return 0;
}
