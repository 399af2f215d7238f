/* stalls SCENARIO: replaces malloc and the writing of files, to hold the tracer up at chosen
 * moments. */
#include <dlfcn.h>
#include <fcntl.h>
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/programs/kernels.h"

#define LARGE (1 << 16) /* only the analysis asks for so much */
#define VISIBLE __attribute__((visibility("default")))

void *__libc_malloc(size_t size); // NOLINT(bugprone-reserved-identifier)

static atomic_bool starves_other_threads, stalls_on_no_lock, stalls_sealing;
static pid_t feigned_pid;
static pthread_mutex_t needed_at_exit = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local bool has_slow_disk;
static sem_t is_writing, may_write;

static void stall_holding_a_lock(void)
{
    pthread_mutex_lock(&needed_at_exit);
    pthread_mutex_lock(&needed_at_exit);
}

VISIBLE void *malloc(size_t size)
{
    if (starves_other_threads && size >= LARGE && gettid() != getpid()) {
        while (stalls_on_no_lock)
            pause();
        stall_holding_a_lock();
    }
    return __libc_malloc(size);
}

/* The tracer calls this as it seals, to see whether a library got its CUPTI. */
VISIBLE int stat(const char *restrict file, struct stat *restrict buf)
{
    if (stalls_sealing && gettid() != getpid())
        stall_holding_a_lock();
    return fstatat(AT_FDCWD, file, buf, 0);
}

/* As in a new pid namespace, where a child may get its parent's number. */
VISIBLE pid_t getpid(void)
{
    return feigned_pid ? feigned_pid : (pid_t)syscall(SYS_getpid);
}

static void wait_for_disk(void)
{
    if (!has_slow_disk)
        return;
    has_slow_disk = false;
    sem_post(&is_writing);
    sem_wait(&may_write);
}

VISIBLE ssize_t pwrite(int fd, const void *buf, size_t n, off_t offset)
{
    wait_for_disk();
    return syscall(SYS_pwrite64, fd, buf, n, offset);
}

VISIBLE ssize_t pwritev(int fd, const struct iovec *iovec, int count, off_t offset)
{
    wait_for_disk();
    return syscall(SYS_pwritev, fd, iovec, count, offset, 0);
}

static void work(int launches)
{
    for (int i = 0; i < launches; i++)
        launch(WORK, 0, 0);
    CHECK(cudaDeviceSynchronize());
}

static void *work_with_slow_disk(void *unused)
{
    has_slow_disk = true;
    work(1);
    return unused;
}

static pthread_t start_stalled_thread(void)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, work_with_slow_disk, NULL));
    sem_wait(&is_writing);
    return thread;
}

static void release(pthread_t thread)
{
    sem_post(&may_write);
    pthread_join(thread, NULL);
}

static void say_goodbye(void)
{
    puts("goodbye");
}

static void take_needed_lock(void)
{
    pthread_mutex_lock(&needed_at_exit);
}

static void *hold_needed_lock(void *unused)
{
    pthread_mutex_lock(&needed_at_exit);
    sem_post(&is_writing);
    sleep(3);
    pthread_mutex_unlock(&needed_at_exit);
    return unused;
}

/* Healthy, but on one mutex for longer than the tracer lets a deadlock last. */
static void wait_for_saving_thread(void)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, hold_needed_lock, NULL));
    sem_wait(&is_writing);
    take_needed_lock();
    say_goodbye();
}

static void save_with_proc_unreadable(void)
{
    CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, 0}));
    sleep(3);
    say_goodbye();
}

static void (*exit_handler_for(const char *scenario))(void)
{
    return strncmp(scenario, "deadlock", 8) == 0 ? take_needed_lock
           : strcmp(scenario, "saves") == 0      ? wait_for_saving_thread
           : strcmp(scenario, "no_proc") == 0    ? save_with_proc_unreadable
                                                 : say_goodbye;
}

int main(int count, char **words)
{
    const char *scenario = count > 1 ? words[1] : "";
    sem_init(&is_writing, 0, 0);
    sem_init(&may_write, 0, 0);
    if (strcmp(scenario, "range_ends_while_opening") == 0) {
        nvtxRangePushA("wanted");
        pthread_t thread = start_stalled_thread();
        nvtxRangePop();
        release(thread);
        work(100);
    } else if (strcmp(scenario, "slow_disk") == 0) {
        work(1);
        pthread_t thread = start_stalled_thread();
        work(1000);
        release(thread);
    } else if (strcmp(scenario, "child_has_our_pid") == 0) {
        work(3);
        feigned_pid = getpid();
        if (fork() == 0)
            _exit(0);
        int status = 0;
        wait(&status);
        printf("child %#x\n", status);
    } else {
        atexit(exit_handler_for(scenario));
        work(3);
        puts("worked");
        stalls_on_no_lock = strcmp(scenario, "saves") == 0;
        stalls_sealing = strcmp(scenario, "deadlock_in_sealing") == 0;
        starves_other_threads = true;
    }
    return 7;
}
