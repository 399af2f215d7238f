#include "preload/sample/holder.h"

#include <linux/futex.h>

uint32_t tc_thread_awaited(const struct tc_task_state *state)
{
    enum {
        CONTENDED = 2
    };
    const void *address = (const void *)state->arguments[0]; // NOLINT(performance-no-int-to-ptr)
    uint32_t operation = (uint32_t)state->arguments[1], value = (uint32_t)state->arguments[2];
    pthread_mutex_t mutex;

    /* The kernel clears a thread's id when it ends, and wakes those who share that word. */
    if (!(operation & FUTEX_PRIVATE_FLAG) && value > CONTENDED)
        return value;
    if (operation != FUTEX_WAIT_PRIVATE || value != CONTENDED ||
        !tc_peek(address, &mutex, sizeof mutex))
        return 0;
    return mutex.__data.__nusers > 0 ? (uint32_t)mutex.__data.__owner : 0;
}

void tc_close_holder(struct tc_holder *holder)
{
    if (holder->task.thread) {
        tc_close_interrupter(&holder->interrupter);
        tc_task_close(&holder->task);
    }
    *holder = (struct tc_holder){0};
}

uint32_t tc_stack_of_holder(struct tc_holder *holder, uint32_t thread, int64_t since_ns)
{
    static struct tc_raw_stack stack;
    struct tc_interruption interruption;
    int64_t run_ns = tc_task_time(&(struct tc_task){.thread = thread});

    if (run_ns < 0) /* it is no thread of this process */
        return 0;
    if (holder->task.thread != thread) {
        tc_close_holder(holder);
        holder->task = tc_task_open(thread);
    }
    struct tc_task_state state = tc_task_state(&holder->task);
    bool is_good = tc_take_interruption(&holder->interrupter, &interruption, &stack) &&
                   interruption.time_ns >= since_ns;
    if (state.mode == TC_TASK_RUNNABLE) {
        tc_interrupt(&holder->interrupter, thread);
    } else if (state.registers.sp) {
        tc_unwind_other(&stack, state.registers, tc_peek_cached);
        is_good = tc_task_time(&holder->task) == run_ns;
    }
    return is_good ? tc_stack_intern(&stack, 0) : 0;
}
