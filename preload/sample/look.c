#include "preload/sample/look.h"

#include <sys/syscall.h>

#include "common/array.h"
#include "preload/sample/blocking.h"
#include "preload/stack/other_stack.h"

#define ATTEMPTS 3
#define LIFE_OF_A_STACK_ID_NS (TC_SECOND / 2) /* the recorder forgets those that are not used */

/* The tracer's own work counts as a call. */
static void look_at_calls(const struct tc_watched *who, struct tc_look *look)
{
    struct {
        const struct tc_thread_state *state;
        bool in_tracer;
    } local;
    struct {
        uintptr_t record, next_record;
        uint32_t depth;
    } open = {0};

    if (!tc_peek_parts((struct iovec[]){tc_part(who->state, sizeof(void *)),
                                        tc_part(who->in_tracer, sizeof(bool))},
                       2, &local))
        return;
    if (local.state)
        tc_peek_parts((struct iovec[]){tc_part(&local.state->calls[0].record, sizeof open.record),
                                       tc_part(&local.state->own.next, sizeof open.next_record),
                                       tc_part(&local.state->depth, sizeof open.depth)},
                      3, &open);
    look->call = open.depth > 0 ? open.record : local.in_tracer;
    look->next_record = open.next_record;
}

static void look_at_blocked(const struct tc_target *target, const struct tc_task_state *state,
                            struct tc_look *look, struct tc_raw_stack *stack)
{
    bool is_gil = state->syscall == SYS_futex && tc_is_futex_of_gil(state->arguments[0]);

    look->activity = is_gil ? TC_ACTIVITY_GIL : tc_activity_of_blocked(target->who.thread, state);
    look->awaited =
        state->syscall == SYS_futex && !is_gil && !look->python.hash ? tc_thread_awaited(state) : 0;
    if (state->registers.sp)
        tc_unwind_other(stack, state->registers, tc_peek_cached);
    look->is_torn = tc_task_time(&target->task) != look->run_ns;
}

static struct tc_look attempt(struct tc_target *target, const struct tc_look *before,
                              struct tc_raw_stack *stack)
{
    struct tc_look look = {.time_ns = tc_now(), .run_ns = tc_task_time(&target->task)};
    struct tc_task_state state = tc_task_state(&target->task);

    tc_peek_forget();
    stack->native_count = stack->python.count = 0;
    look.mode = look.run_ns < 0 ? TC_TASK_ENDED : state.mode;
    if (look.mode == TC_TASK_ENDED)
        return look;
    /* Where there is no system call to see, the clock is too coarse to say that it has not run. */
    if (state.registers.sp && before->mode == TC_TASK_BLOCKED && !before->is_torn &&
        look.run_ns == before->run_ns && look.time_ns - before->read_ns < LIFE_OF_A_STACK_ID_NS) {
        struct tc_look same = *before;

        same.time_ns = look.time_ns;
        return same;
    }
    look.read_ns = look.time_ns;
    look_at_calls(&target->who, &look);
    if (look.call)
        return look;
    look.is_torn = !tc_look_at_python(&target->python, target->who.handle, look.time_ns,
                                      &stack->python, &look.python);
    if (look.mode == TC_TASK_UNSEEN &&
        (look.python.is_interpreting || tc_task_time(&target->task) != look.run_ns))
        look.mode = TC_TASK_RUNNABLE;
    if (!look.is_torn && look.mode != TC_TASK_RUNNABLE)
        look_at_blocked(target, &state, &look, stack);
    if (!look.is_torn) {
        look.stack = tc_stack_intern(stack, look.python.hash);
        look.is_torn = look.python.hash && !look.stack;
    }
    return look;
}

struct tc_look tc_look_at(struct tc_target *target, const struct tc_look *before,
                          struct tc_raw_stack *stack)
{
    struct tc_look look = attempt(target, before, stack);

    for (int tried = 1; look.is_torn && tried < ATTEMPTS; tried++)
        look = attempt(target, before, stack);
    if (look.activity == TC_ACTIVITY_GIL)
        look.holder_stack = tc_stack_of_gil_holder(&target->python, look.time_ns);
    else if (look.awaited && !look.is_torn)
        look.holder_stack = tc_stack_of_holder(&target->holder, look.awaited, before->time_ns);
    return look;
}
