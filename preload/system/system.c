#include "preload/system/system.h"

#include <errno.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include "common/array.h"

enum {
    NEEDED_STACK = 3 << 19,
    BORROWED_STACK = 4 << 20,
    GUARD_SIZE = 1 << 16,
    LONGEST_WAIT_FOR_READER_MS = 100
};

static const int write_signals[] = {SIGPIPE, SIGXFSZ};

sigset_t tc_block_signals(void)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    return before;
}

void tc_lock(struct tc_lock *lock)
{
    sigset_t before = tc_block_signals();
    int cancel_state = 0;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pthread_mutex_lock(&lock->mutex);
    lock->signals = before;
    lock->cancel_state = cancel_state;
}

void tc_unlock(struct tc_lock *lock)
{
    sigset_t before = lock->signals;
    int cancel_state = lock->cancel_state;
    pthread_mutex_unlock(&lock->mutex);
    pthread_setcancelstate(cancel_state, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

struct shelter {
    sigset_t blocked, pending;
    int cancel_state, error;
};

static void enter_shelter(struct shelter *shelter)
{
    shelter->error = errno;
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t i = 0; i < TC_LENGTH(write_signals); i++)
        sigaddset(&signals, write_signals[i]);
    pthread_sigmask(SIG_BLOCK, &signals, &shelter->blocked);
    sigpending(&shelter->pending);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &shelter->cancel_state);
}

static void leave_shelter(const struct shelter *shelter)
{
    for (size_t i = 0; i < TC_LENGTH(write_signals); i++) {
        if (sigismember(&shelter->pending, write_signals[i]))
            continue;
        sigset_t ours;
        sigemptyset(&ours);
        sigaddset(&ours, write_signals[i]);
        sigtimedwait(&ours, NULL, &(struct timespec){0});
    }
    pthread_sigmask(SIG_SETMASK, &shelter->blocked, NULL);
    pthread_setcancelstate(shelter->cancel_state, NULL);
    errno = shelter->error;
}

static struct stat first_stderr;
static bool had_stderr;

static void note_stderr(void)
{
    had_stderr = fstat(STDERR_FILENO, &first_stderr) == 0;
}

bool tc_has_own_stderr(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    struct stat now;
    pthread_once(&once, note_stderr);
    return had_stderr && fstat(STDERR_FILENO, &now) == 0 && now.st_dev == first_stderr.st_dev &&
           now.st_ino == first_stderr.st_ino;
}

static bool can_take_a_line(void)
{
    return poll(&(struct pollfd){STDERR_FILENO, POLLOUT, 0}, 1, LONGEST_WAIT_FOR_READER_MS) != 0;
}

void tc_say(const char *format, ...)
{
    struct shelter shelter;
    enter_shelter(&shelter);
    char line[2048] = "tracecp: ";
    size_t length = strlen(line);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line + length, sizeof line - length - 1, format, arguments);
    va_end(arguments);
    /* Paths come from the user, and must not break the line or drive the terminal. */
    for (; line[length]; length++) {
        if ((unsigned char)line[length] < ' ' || line[length] == '\x7f')
            line[length] = '?';
    }
    line[length++] = '\n';
    while (tc_has_own_stderr() && can_take_a_line() && write(STDERR_FILENO, line, length) < 0 &&
           errno == EINTR) {
    }
    leave_shelter(&shelter);
}

static bool has_enough_stack(void)
{
    struct tc_address_range stack = tc_thread_stack();
    void *here = __builtin_frame_address(0);
    return tc_range_holds(stack, here) && (uintptr_t)here - stack.start >= NEEDED_STACK;
}

/* Not on another thread: this one may hold the loader's lock, and the work may call dlopen. */
static bool run_on_borrowed_stack(void (*work)(void))
{
    size_t size = BORROWED_STACK + 2 * sizeof(ucontext_t);
    char *memory = tc_map_zeroed(size);
    if (!memory)
        return false;
    mprotect(memory, GUARD_SIZE, PROT_NONE);
    ucontext_t *there = (ucontext_t *)(memory + BORROWED_STACK);
    ucontext_t *back = there + 1;
    getcontext(there);
    there->uc_stack = (stack_t){.ss_sp = memory, .ss_size = BORROWED_STACK};
    there->uc_link = back;
    makecontext(there, work, 0);
    swapcontext(back, there);
    munmap(memory, size);
    return true;
}

void tc_run_sheltered(void (*work)(void))
{
    struct shelter shelter;
    enter_shelter(&shelter);
    if (has_enough_stack() || !run_on_borrowed_stack(work))
        work();
    leave_shelter(&shelter);
}

void tc_nap(int64_t length_ns)
{
    int saved_errno = errno;
    syscall(SYS_nanosleep, &(struct timespec){length_ns / TC_SECOND, length_ns % TC_SECOND}, NULL);
    errno = saved_errno;
}

bool tc_wait_while(const int *state, int value, int64_t limit_ns)
{
    int64_t start = tc_now();
    while (TC_LOAD(*state) == value) {
        if (tc_now() - start > limit_ns)
            return false;
        tc_nap(TC_MILLISECOND / 4);
    }
    return true;
}

void *tc_map_zeroed(size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

uint32_t tc_thread_id(void)
{
    return (uint32_t)syscall(SYS_gettid);
}
