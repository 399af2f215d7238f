#include "preload/sample/task.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "preload/sample/descriptors.h"
#include "preload/system/system.h"

enum cpu_clock {
    ALL_TICKS,
    USER_TICKS,
    EXACT
};

struct tc_task tc_task_open(uint32_t thread)
{
    return (struct tc_task){.thread = thread,
                            .stat_file = tc_open_thread_file(thread, "stat"),
                            .syscall_file = tc_open_thread_file(thread, "syscall"),
                            .schedstat_file = tc_open_thread_file(thread, "schedstat"),
                            .io_file = tc_open_thread_file(thread, "io")};
}

void tc_task_close(const struct tc_task *task)
{
    tc_close_own(task->syscall_file);
    tc_close_own(task->stat_file);
    tc_close_own(task->schedstat_file);
    tc_close_own(task->io_file);
}

/* The id that pthread_getcpuclockid() gives, which is safe here though the thread has gone. */
static int64_t read_clock(const struct tc_task *task, enum cpu_clock clock)
{
    enum {
        OF_A_THREAD = 4
    };
    struct timespec time;

    if (clock_gettime((clockid_t)(~task->thread << 3 | OF_A_THREAD | clock), &time) != 0)
        return -1;
    return time.tv_sec * TC_SECOND + time.tv_nsec;
}

int64_t tc_task_time(const struct tc_task *task)
{
    return read_clock(task, EXACT);
}

/* "running", or the call's number, its arguments unless that is -1, and two registers. */
static struct tc_task_state parse_syscall(char *text)
{
    struct tc_task_state state = {.mode = text[0] == 'r' ? TC_TASK_RUNNABLE : TC_TASK_BLOCKED};

    if (state.mode == TC_TASK_RUNNABLE)
        return state;
    state.syscall = strtol(text, &text, 10);
    for (size_t i = 0; i < 6 && state.syscall >= 0; i++)
        state.arguments[i] = strtoul(text, &text, 16);
    state.registers.sp = strtoul(text, &text, 16);
    /* After a system call, the address is that of the next instruction. */
    state.registers.pc = strtoul(text, &text, 16) - (state.syscall >= 0);
    return state;
}

static enum tc_task_mode parse_stat(const char *text)
{
    const char *after_name = strrchr(text, ')');

    if (!after_name || !after_name[1])
        return TC_TASK_UNSEEN;
    if (after_name[2] == 'Z' || after_name[2] == 'X')
        return TC_TASK_ENDED;
    return after_name[2] == 'R' ? TC_TASK_RUNNABLE : TC_TASK_BLOCKED;
}

struct tc_task_state tc_task_state(const struct tc_task *task)
{
    struct tc_task_state state = {.syscall = TC_UNKNOWN_SYSCALL};
    char text[256];

    if (tc_read_thread_file(task->syscall_file, text, sizeof text)) {
        struct tc_task_state told = parse_syscall(text);

        if (told.mode == TC_TASK_RUNNABLE ||
            told.registers.sp) /* a thread that is ending has none */
            return told;
    }
    if (tc_read_thread_file(task->stat_file, text, sizeof text))
        state.mode = parse_stat(text);
    else if (errno == ESRCH)
        state.mode = TC_TASK_ENDED;
    return state;
}

static int64_t next_number(char **text)
{
    *text += strcspn(*text, "0123456789");
    return strtoll(*text, text, 10);
}

bool tc_task_queueing(const struct tc_task *task, struct tc_task_queueing *queueing)
{
    char text[96], *rest = text;

    if (!tc_read_thread_file(task->schedstat_file, text, sizeof text))
        return false;
    next_number(&rest);
    queueing->waited_ns = next_number(&rest);
    queueing->turns = next_number(&rest);
    return queueing->turns > 0; /* a kernel that keeps no count gives zeros */
}

struct tc_task_work tc_task_work(const struct tc_task *task)
{
    struct tc_task_work work = {.user_ns = read_clock(task, USER_TICKS)};
    char text[160], *rest = text;

    work.system_ns = read_clock(task, ALL_TICKS) - work.user_ns;
    tc_read_thread_file(task->io_file, text, sizeof text);
    for (int field = 0; field < 4; field++)
        *(field < 2 ? &work.bytes : &work.calls) += next_number(&rest);
    return work;
}
