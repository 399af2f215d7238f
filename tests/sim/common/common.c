#include "tests/sim/common/common.h"

#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifndef SIM_STATIC
/* A note lands in the file's first page, where the loader module looks for it. */
__attribute__((section(".note.sim"), used, aligned(4))) static const struct {
    uint32_t name_size, description_size, type;
    char name[16];
} mark = {sizeof SIM_MARK, 0, 0x53494d, SIM_MARK};
#endif

int64_t sim_switch(const char *name, int64_t otherwise)
{
    const char *text = getenv(name);
    if (!text || !*text)
        return otherwise;
    char *end;
    int64_t value = strtoll(text, &end, 0);
    if (*end) {
        dprintf(STDERR_FILENO, "sim: %s must be a number, not '%s'\n", name, text);
        _exit(2);
    }
    return value;
}

bool sim_switch_is(const char *name, const char *value)
{
    const char *text = getenv(name);
    return text && strcmp(text, value) == 0;
}

void sim_violation(const char *format, ...)
{
    char rule[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(rule, sizeof rule, format, arguments); // NOLINT(clang-analyzer-valist.Uninitialized)
    va_end(arguments);
    dprintf(STDERR_FILENO, "sim: VIOLATION %s\n", rule);
    _exit(SIM_VIOLATION_STATUS);
}

int sim_not_simulated(const char *name)
{
    const int not_supported = 801;
    dprintf(STDERR_FILENO, "sim: %s is not simulated\n", name);
    return not_supported;
}

static void *or_die(void *block)
{
    if (!block) {
        dprintf(STDERR_FILENO, "sim: out of memory\n");
        abort();
    }
    return block;
}

void *sim_allocate(size_t size)
{
    return or_die(calloc(1, size ? size : 1));
}

void *sim_resize(void *block, size_t size)
{
    return or_die(realloc(block, size ? size : 1));
}

char *sim_copy_text(const char *text)
{
    return or_die(strdup(text));
}

void sim_start_thread(void *(*run)(void *))
{
    sigset_t all;
    sigset_t before;
    pthread_t thread;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    if (pthread_create(&thread, NULL, run, NULL) != 0)
        or_die(NULL);
    pthread_detach(thread);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}
