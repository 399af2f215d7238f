/* Asks for a thread's next stack as soon as one has come, while the kernel still ends that one. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "preload/sample/descriptors.h"
#include "preload/sample/interrupt.h"
#include "preload/stack/other_stack.h"
#include "preload/stack/seccomp.h"

enum {
    ROUNDS = 200,
    EAGER_TRIES = 20000,
    PATIENCE_S = 20,
    EXIT_SKIPPED = 77
};

static atomic_uint spinner;

bool tc_has_own_descriptors(void)
{
    return true;
}

void tc_close_own(int file)
{
    close(file);
}

bool tc_is_safe_to_call(long number)
{
    (void)number;
    return true;
}

void tc_unwind_other(struct tc_raw_stack *stack, struct tc_registers registers,
                     tc_memory_reader *read)
{
    (void)stack, (void)registers, (void)read;
}

static void *spin(void *unused)
{
    spinner = (unsigned)gettid();
    while (spinner != 0)
        continue;
    return unused;
}

static bool is_answered(struct tc_interrupter *interrupter)
{
    static struct tc_raw_stack stack;
    struct tc_interruption interruption;
    time_t until = time(NULL) + PATIENCE_S;

    for (int tries = 0; !tc_take_interruption(interrupter, &interruption, &stack); tries++) {
        if (tries < EAGER_TRIES)
            continue;
        usleep(1000);
        if (time(NULL) > until || !tc_interrupt(interrupter, spinner))
            return false;
    }
    return true;
}

int main(void)
{
    struct tc_interrupter interrupter = {0};
    pthread_t thread;
    int answered = 0;

    pthread_create(&thread, NULL, spin, NULL);
    while (spinner == 0)
        usleep(1000);
    if (!tc_interrupt(&interrupter, spinner))
        return EXIT_SKIPPED;
    while (answered < ROUNDS && is_answered(&interrupter) && tc_interrupt(&interrupter, spinner))
        answered++;
    printf("%d answered\n", answered);
}
