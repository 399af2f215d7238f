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
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/time.h>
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
    for (int i = 0; i < 100 && failures == 0; i++) {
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

/* Each path through these is a stack that the tracer has yet to look up in the loader's list. */
static __attribute__((noinline)) int wait_under(unsigned path) // NOLINT(misc-no-recursion)
{
    volatile int result;

    if (path <= 1)
        result = cudaDeviceSynchronize();
    else if (path & 1)
        result = wait_under(path / 2);
    else
        result = -wait_under(path / 2);
    return result;
}

static void *wait_in_new_places(void *is_done)
{
    for (unsigned path = 1; !__atomic_load_n((bool *)is_done, __ATOMIC_ACQUIRE); path++)
        CHECK(wait_under(path));
    return NULL;
}

static int forks_beside_stacks(const char *unused)
{
    bool is_done = false;
    pthread_t thread;

    CHECK(pthread_create(&thread, NULL, wait_in_new_places, &is_done));
    int failures = forks(unused);
    __atomic_store_n(&is_done, true, __ATOMIC_RELEASE);
    return failures + pthread_join(thread, NULL);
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

static void *make_stream(void *unused)
{
    cudaStream_t stream;

    CHECK(cudaStreamCreate(&stream));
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

/* Its places must be free again, though the sampler never saw these threads. */
static int threads_before_range(void)
{
    for (int i = 0; i < 300; i++) {
        pthread_t thread;

        CHECK(pthread_create(&thread, NULL, make_stream, NULL) || pthread_join(thread, NULL));
    }
    CHECK(cudaProfilerStart());
    return !becomes_sampled(true) + ending_threads(NULL);
}

/* A program that sleeps uses no processor time, and gets no signal for it. */
static int processor_timer(const char *unused)
{
    const struct itimerval often = {{0, 20000}, {0, 20000}};
    int surprises = 0;

    (void)unused;
    CHECK(signal(SIGPROF, count_signal) == SIG_ERR || setitimer(ITIMER_PROF, &often, NULL));
    surprises += !becomes_sampled(false);
    CHECK(setitimer(ITIMER_PROF, &often, NULL));
    surprises += nanosleep(&(struct timespec){0, 400 * MS}, NULL) != 0;
    CHECK(setitimer(ITIMER_PROF, &(struct itimerval){0}, NULL));
    return surprises + !becomes_sampled(true);
}

struct settings {
    void (*handlers[NSIG])(int);
    sigset_t blocked;
    struct itimerval timers[3];
    struct rlimit core;
    int dumpable, slack, nice;
};

static struct settings first_settings;

static void read_settings(struct settings *settings)
{
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action = {0};

        sigaction(number, NULL, &action);
        settings->handlers[number] = action.sa_handler;
    }
    pthread_sigmask(SIG_BLOCK, NULL, &settings->blocked);
    for (size_t timer = 0; timer < TC_LENGTH(settings->timers); timer++)
        getitimer(timer, &settings->timers[timer]);
    getrlimit(RLIMIT_CORE, &settings->core);
    settings->dumpable = prctl(PR_GET_DUMPABLE);
    settings->slack = prctl(PR_GET_TIMERSLACK);
    settings->nice = getpriority(PRIO_PROCESS, 0);
}

static bool has_first_settings(void)
{
    static struct settings now;

    read_settings(&now);
    // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): both are static, so padded with zeros
    return memcmp(&now, &first_settings, sizeof now) == 0;
}

/* Under a filter, a trial of a system call may be under way. */
static int same_settings(const char *unused)
{
    (void)unused;
    spin(100 * MS);
    for (int i = 0; i < 2000 && !has_first_settings(); i++)
        host_work(10 * MS);
    return !has_first_settings() + (wait(NULL) != -1);
}

static int count_descriptors(void)
{
    int count = 0;

    for (int file = 0; file < 1024; file++)
        count += fcntl(file, F_GETFD) != -1;
    return count;
}

/* Under a low limit, the recording has another number here than in the sampler's table. */
static int no_more_descriptors(const char *unused)
{
    int before = count_descriptors();

    (void)unused;
    for (int i = 0; i < 3000; i++) {
        spin(100 * US);
        host_work(20 * US);
        CHECK(cudaDeviceSynchronize());
    }
    return count_descriptors() > before;
}

/* As a daemon does. The tests check that the samples go on. */
static int closes_everything(const char *unused)
{
    (void)unused;
    for (int file = STDERR_FILENO + 1; file < 1024; file++)
        close(file);
    return nanosleep(&(struct timespec){0, 300 * MS}, NULL) != 0; /* after closing */
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        int (*run)(const char *argument);
    } scenarios[] = {{"short_sleeps", short_sleeps},
                     {"lowest_descriptors", lowest_descriptors},
                     {"closed_pipe", closed_pipe},
                     {"forks", forks},
                     {"forks_beside_stacks", forks_beside_stacks},
                     {"unloading", unloading},
                     {"ending_threads", ending_threads},
                     {"processor_timer", processor_timer},
                     {"same_settings", same_settings},
                     {"no_more_descriptors", no_more_descriptors},
                     {"closes_everything", closes_everything}};

    CHECK(argc < 3 || pipe(early_pipe));
    read_settings(&first_settings);
    CHECK(cudaDeviceSynchronize());
    if (!strcmp(argv[1], "range"))
        printf("%d surprises\n", range());
    if (!strcmp(argv[1], "threads_before_range"))
        printf("%d surprises\n", threads_before_range());
    for (size_t i = 0; i < TC_LENGTH(scenarios); i++) {
        if (!strcmp(argv[1], scenarios[i].name)) {
            CHECK(!becomes_sampled(true));
            host_work(20 * MS);
            printf("%d surprises\n", scenarios[i].run(argv[2]));
        }
    }
    return 0;
}
