#include "preload/sample/python_threads.h"

#include "common/array.h"
#include "preload/sample/python_lines.h"
#include "preload/stack/interpreter.h"
#include "preload/stack/python_objects.h"
#include "preload/stack/stack.h"

#define MOST_THREADS 1024
/* The search for the state of a thread that has none takes at most one part in this of the time. */
#define TIME_PER_SEARCH 200

struct gil {
    const char *holder; /* the latest, if it is not locked */
    int32_t is_locked;
};

/* Once Python is shutting down, it frees the frames of threads that are still running. */
static const char *running_interpreter(void)
{
    return tc_interpreter.layout && tc_interpreter.is_initialized()
               ? tc_interpreter.main_interpreter()
               : NULL;
}

static const char *gil_holder_field(const char *interpreter)
{
    const struct tc_python_layout *layout = tc_interpreter.layout;

    return layout->runtime_gil_holder != TC_PY_ABSENT
               ? tc_interpreter.runtime + layout->runtime_gil_holder
               : interpreter + layout->interpreter_gil_holder;
}

static bool is_state_of(const char *fields, uintptr_t handle)
{
    return (uintptr_t)tc_py_pointer(fields, tc_interpreter.layout->thread_id) == handle;
}

/* A new thread's state has its parent's id until it starts, and is nearer the head. */
static const char *find_state(const char *interpreter, uintptr_t handle)
{
    const char *state, *found = NULL;
    char fields[TC_PY_THREAD_SIZE];

    if (!tc_peek(interpreter + tc_interpreter.layout->interpreter_threads, (void *)&state,
                 sizeof state))
        return NULL;
    for (int step = 0; step < MOST_THREADS && tc_peek(state, fields, sizeof fields); step++) {
        if (is_state_of(fields, handle))
            found = state;
        state = tc_py_pointer(fields, TC_PY_THREAD_NEXT);
    }
    return found;
}

static bool read_frames(const char *state, int64_t now_ns, struct tc_python_stack *stack,
                        uint64_t *hash)
{
    stack->count = stack->own_count = 0;
    return tc_python_append_frames(stack, state, tc_peek_cached) &&
           tc_hash_python_lines(stack, now_ns, hash);
}

static void read_activity(const char *interpreter, const char *state, const char *fields,
                          struct tc_python_look *look)
{
    struct {
        struct gil gil;
        int32_t is_collecting;
    } seen;
    struct iovec parts[] = {tc_part(gil_holder_field(interpreter), sizeof seen.gil),
                            tc_part(interpreter + tc_interpreter.layout->interpreter_collecting,
                                    sizeof seen.is_collecting)};

    if (!tc_peek_parts(parts, TC_LENGTH(parts), &seen))
        return;
    look->is_interpreting =
        tc_interpreter.layout->is_free_threaded
            ? tc_py_int(fields, tc_interpreter.layout->thread_state) == TC_PY_THREAD_ATTACHED
            : seen.gil.is_locked == 1 && seen.gil.holder == state;
    look->is_collecting = look->is_interpreting && seen.is_collecting == 1;
}

/* A frame that returns under the reading cuts the stack short. So a new outermost is read twice. */
static bool has_same_outermost(struct tc_python_thread *thread, const struct tc_python_stack *stack)
{
    const char *before = thread->outermost;

    if (stack->count > 0)
        thread->outermost = stack->frames[stack->count - 1].code;
    return thread->outermost == before;
}

bool tc_look_at_python(struct tc_python_thread *thread, uintptr_t handle, int64_t now_ns,
                       struct tc_python_stack *stack, struct tc_python_look *look)
{
    const char *interpreter = running_interpreter();
    char fields[TC_PY_THREAD_SIZE];

    *look = (struct tc_python_look){0};
    stack->count = stack->own_count = 0;
    if (!interpreter)
        return true;
    if (!thread->state && now_ns >= thread->next_search_ns) {
        int64_t start_ns = tc_now();

        thread->state = find_state(interpreter, handle);
        thread->next_search_ns = start_ns + (tc_now() - start_ns) * TIME_PER_SEARCH;
    }
    if (thread->state && tc_peek_cached(thread->state, fields, sizeof fields) &&
        is_state_of(fields, handle)) {
        if (!read_frames(thread->state, now_ns, stack, &look->hash) ||
            !has_same_outermost(thread, stack))
            return false;
        read_activity(interpreter, thread->state, fields, look);
    }
    /* Native threads get a new state each time that they call into Python. */
    if (stack->count == 0)
        thread->state = NULL;
    return true;
}

bool tc_is_futex_of_gil(uintptr_t address)
{
    const char *interpreter = running_interpreter();

    return interpreter && address - (uintptr_t)(gil_holder_field(interpreter) + TC_PY_GIL_WAITS) <
                              2 * (sizeof(pthread_cond_t) + sizeof(pthread_mutex_t));
}

uint32_t tc_stack_of_gil_holder(const struct tc_python_thread *waiter, int64_t now_ns)
{
    static struct tc_raw_stack stack;
    const char *interpreter = running_interpreter();
    struct gil gil;
    uint64_t hash;

    if (!interpreter || !tc_peek(gil_holder_field(interpreter), &gil, sizeof gil) ||
        gil.is_locked != 1 || gil.holder == waiter->state ||
        !read_frames(gil.holder, now_ns, &stack.python, &hash))
        return 0;
    return tc_stack_intern(&stack, hash);
}
