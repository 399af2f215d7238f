/* SIM_LOG. Each line is one write to a file opened for appending, so it survives SIGKILL and
 * several processes can share the file. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/sim/driver/driver.h"

enum {
    /* Far from the numbers that a program gets after closing all its descriptors. */
    HIGH_DESCRIPTOR = 700,
    NAME_LIMIT = 600
};

static char *path;
static atomic_int file = -1;
static int process;
static _Thread_local int thread;

static void open_file(void)
{
    int low = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0644);
    int high = fcntl(low, F_DUPFD_CLOEXEC, HIGH_DESCRIPTOR);
    if (high >= 0)
        close(low);
    file = high >= 0 ? high : low;
}

static void identify_process(void)
{
    process = getpid();
    thread = 0;
}

void sim_log_open(void)
{
    const char *name = getenv("SIM_LOG");
    if (!name || !*name)
        return;
    path = sim_copy_text(name);
    identify_process();
    pthread_atfork(NULL, NULL, identify_process);
    open_file();
    if (file < 0) {
        dprintf(STDERR_FILENO, "sim: cannot write SIM_LOG %s: %m\n", path);
        _exit(2);
    }
}

bool sim_logging(void)
{
    return path != NULL;
}

static void append(const char *line, int length)
{
    int saved = errno;
    while (write(file, line, (size_t)length) < 0 && errno == EBADF && file >= 0)
        open_file();
    errno = saved;
}

static int begin_line(char *line, size_t size, const char *type, uint32_t correlation,
                      uint64_t start, uint64_t end)
{
    if (!thread)
        thread = sim_system_thread();
    return snprintf(line, size,
                    "{\"type\":\"%s\",\"pid\":%d,\"tid\":%d,\"correlation\":%u,"
                    "\"start_ns\":%" PRIu64 ",\"end_ns\":%" PRIu64,
                    type, process, thread, correlation, start, end);
}

void sim_log_call(const struct sim_call *call)
{
    char line[384];
    if (!path)
        return;
    int length = begin_line(line, sizeof line, "call", call->correlation, call->start, sim_now());
    length += snprintf(line + length, sizeof line - (size_t)length,
                       ",\"name\":\"%s\",\"status\":%d,\"blocked_ns\":%" PRIu64 "}\n", call->name,
                       call->result, call->blocked);
    append(line, length);
}

static const char *memory_name(CUpti_ActivityMemoryKind kind)
{
    static const char *const names[] = {"unknown", "pageable", "pinned", "device",
                                        "array",   "managed",  "device", "managed"};
    return names[kind];
}

/* Bytes that JSON would need escaped become question marks. */
static void plain_name(char *plain, const char *name)
{
    size_t i = 0;
    for (; i < NAME_LIMIT && name[i]; i++) {
        bool safe = name[i] >= ' ' && name[i] <= '~' && name[i] != '"' && name[i] != '\\';
        plain[i] = (char)(safe ? name[i] : '?');
    }
    plain[i] = '\0';
}

void sim_log_operation(const struct sim_operation *o)
{
    static const char *const types[] = {"", "kernel", "memcpy", "memset", "prefetch", "host"};
    char line[NAME_LIMIT + 400];
    char name[NAME_LIMIT + 1];
    if (!path)
        return;
    plain_name(name, o->name ? o->name : "");
    int length = begin_line(line, sizeof line, types[o->kind], o->correlation, o->start, o->end);
    length += snprintf(line + length, sizeof line - (size_t)length,
                       ",\"name\":\"%s\",\"device\":%u,\"stream\":%u,\"graph\":%u,"
                       "\"bytes\":%" PRIu64 ",\"source\":\"%s\",\"destination\":\"%s\"}\n",
                       name, o->place.device, o->place.stream, o->graph, o->bytes,
                       memory_name(o->from), memory_name(o->to));
    append(line, length);
}
