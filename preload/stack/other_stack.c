#include "preload/stack/other_stack.h"

#include <string.h>

#include "preload/stack/cfi.h"
#include "preload/stack/interpreter.h"

#define LONGEST_SEARCH (16 << 10)
#define WORD sizeof(uintptr_t)
#define ADDRESS_BITS ((UINT64_C(1) << 48) - 1) /* aarch64 may sign a return address above them */

struct walk {
    struct tc_registers at;
    tc_memory_reader *read;
    uint64_t generation;
};

static void *pointer_to(uintptr_t address)
{
    return (void *)address; // NOLINT(performance-no-int-to-ptr)
}

static uintptr_t word_at(const struct walk *walk, uintptr_t address)
{
    uintptr_t word;

    return walk->read(pointer_to(address), &word, sizeof word) ? word : 0;
}

/* ---- Finding a frame pointer that no callee has saved ---- */

enum call_kind {
    NO_CALL,
    DIRECT,
    INDIRECT
};

#ifdef __aarch64__
static enum call_kind call_before(uintptr_t address, uintptr_t *target)
{
    uint32_t code;

    if (!tc_peek(pointer_to(address - 4), &code, sizeof code))
        return NO_CALL;
    *target = address - 4 + (uintptr_t)((int32_t)(code << 6) >> 4);
    return code >> 26 == 0x25 ? DIRECT : (code & 0xfefff000) == 0xd63f0000 ? INDIRECT : NO_CALL;
}

/* The frame's record lies below its variables. */
static uintptr_t room_of_variables(uintptr_t function)
{
    (void)function;
    return 0;
}
#else
static enum call_kind call_before(uintptr_t address, uintptr_t *target)
{
    uint8_t code[7];
    int32_t distance;

    if (!tc_peek(pointer_to(address - sizeof code), code, sizeof code))
        return NO_CALL;
    memcpy(&distance, code + 3, sizeof distance);
    *target = address + (uintptr_t)distance;
    if (code[2] == 0xe8)
        return DIRECT;
    for (size_t i = 0; i + 1 < sizeof code; i++)
        if (code[i] == 0xff && (code[i + 1] & 0x38) == 0x10)
            return INDIRECT;
    return NO_CALL;
}

/* The N of `mov %rsp,%rbp; push ...; sub $N,%rsp`. Old return addresses may still lie in there. */
static uintptr_t room_of_variables(uintptr_t function)
{
    uint8_t code[48];
    const uint8_t *at = tc_peek(pointer_to(function), code, sizeof code)
                            ? memmem(code, 16, "\x48\x89\xe5", 3)
                            : NULL;
    uint32_t room = 0;

    if (!at)
        return 0;
    for (at += 3; at < code + 32 && (*at == 0x41 || (*at & 0xf8) == 0x50);)
        at++;
    if (memcmp(at, "\x48\x83\xec", 3) == 0)
        room = at[3];
    else if (memcmp(at, "\x48\x81\xec", 3) == 0)
        memcpy(&room, at + 3, sizeof room);
    return room;
}
#endif

/* A stub that jumps into another module has no size, or does not begin a function. */
static bool may_call(const struct walk *walk, uintptr_t return_address, uintptr_t function)
{
    uintptr_t target;

    if (tc_frame_rule_at(return_address - 1, walk->generation).base == TC_BASE_NO_CODE)
        return false;
    enum call_kind kind = call_before(return_address, &target);
    if (kind != DIRECT)
        return kind == INDIRECT;
    return !function || target == function ||
           tc_frame_rule_at(target, walk->generation).function != target;
}

/* A frame pointer points at the caller's, which the return address follows. 0 if none is found. */
static uintptr_t find_frame_record(const struct walk *walk, uintptr_t function)
{
    uintptr_t first = (walk->at.sp + room_of_variables(function) + 15) / 16 * 16;

    for (uintptr_t record = first; record < first + LONGEST_SEARCH; record += 16) {
        uintptr_t address;

        if (!walk->read(pointer_to(record + WORD), &address, sizeof address))
            return 0;
        if (address >> 16 && may_call(walk, address & ADDRESS_BITS, function))
            return record;
    }
    return 0;
}

/* ---- Stepping ---- */

static bool step(struct walk *walk, const struct tc_frame_rule *rule)
{
    struct tc_registers *at = &walk->at;

    if (rule->base < TC_BASE_SP)
        return false;
    /* A leaf on aarch64 whose link register is unknown: its caller is skipped. */
    if (rule->return_address == 0 && !at->link) {
        at->sp += (uintptr_t)rule->size;
        uintptr_t record = find_frame_record(walk, 0);
        *at = (struct tc_registers){.pc = word_at(walk, record + WORD) & ADDRESS_BITS,
                                    .fp = word_at(walk, record)};
        return record != 0;
    }
    if (rule->base != TC_BASE_SP && !at->fp)
        at->fp = find_frame_record(walk, rule->function);
    /* Without a stack pointer, the frame pointer still says where this frame's record is. */
    uintptr_t base = rule->base != TC_BASE_SP ? at->fp + (uintptr_t)rule->size
                     : at->sp                 ? at->sp + (uintptr_t)rule->size
                                              : at->fp - (uintptr_t)rule->frame_pointer;
    if (rule->base == TC_BASE_SAVED_SP)
        base = word_at(walk, base);
    if (base < at->sp)
        return false;

    at->pc =
        (rule->return_address ? word_at(walk, base + (uintptr_t)rule->return_address) : at->link) &
        ADDRESS_BITS;
    if (rule->frame_pointer)
        at->fp = rule->frame_pointer == TC_REGISTER_LOST
                     ? 0
                     : word_at(walk, base + (uintptr_t)rule->frame_pointer);
    at->sp = base;
    at->link = 0;
    return at->pc != 0;
}

void tc_unwind_other(struct tc_raw_stack *stack, struct tc_registers registers,
                     tc_memory_reader *read)
{
    struct walk walk = {registers, read, tc_stack_generation()};

    walk.at.pc++; /* like a return address, which is one past the instruction that it stands for */
    for (stack->native_count = 0; stack->native_count < TC_MAX_NATIVE_FRAMES;) {
        if (stack->python.count > 0 && tc_range_holds(tc_interpreter.code, pointer_to(walk.at.pc)))
            return;
        struct tc_frame_rule rule = tc_frame_rule_at(walk.at.pc - 1, walk.generation);
        /* Nobody reads the lines of such a function, and each would make a new stack. */
        bool is_rounded = stack->native_count == 0 && rule.is_installed && rule.function;

        stack->native[stack->native_count++] =
            pointer_to(is_rounded ? rule.function + 1 : walk.at.pc);
        if (!step(&walk, &rule))
            return;
    }
}
