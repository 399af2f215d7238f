/*
 * Unwinds its own stack as if it were a blocked thread's, from the stack pointer and the address
 * alone, and compares that with glibc's backtrace(). It needs no CUDA, so it runs under emulation.
 */
#include <alloca.h>
#include <execinfo.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "preload/stack/interpreter.h"
#include "preload/stack/other_stack.h"

#define KEPT __attribute__((noinline))
#define WITH_FRAME_POINTER __attribute__((noinline, optimize("no-omit-frame-pointer")))

struct tc_interpreter tc_interpreter;

uint64_t tc_stack_generation(void)
{
    return 0;
}

bool tc_peek(const void *address, void *copy, size_t size)
{
    memcpy(copy, address, size);
    return true;
}

static const char *scenario;
static int compared, wrong;

static KEPT void compare(void)
{
    static struct tc_raw_stack stack;
    void *expected[TC_MAX_NATIVE_FRAMES];
    size_t count = (size_t)backtrace(expected, TC_MAX_NATIVE_FRAMES);
    struct tc_registers registers = {0};

#ifdef __aarch64__
    __asm__ volatile("adr %0, .; mov %1, sp" : "=r"(registers.pc), "=r"(registers.sp));
#else
    __asm__ volatile("lea 0(%%rip), %0; mov %%rsp, %1" : "=r"(registers.pc), "=r"(registers.sp));
#endif
    tc_unwind_other(&stack, registers, tc_peek);
    compared++;
    if (stack.native_count != count ||
        memcmp(stack.native + 1, expected + 1, (count - 1) * sizeof *expected) != 0) {
        printf("%s: %zu frames for %zu, or other ones\n", scenario, stack.native_count, count);
        wrong++;
    }
}

static volatile int sink;

static KEPT void recurse(int depth) // NOLINT(misc-no-recursion)
{
    if (depth > 0)
        recurse(depth - 1);
    else
        compare();
    sink++;
}

static KEPT void leave_old_frames(int depth) // NOLINT(misc-no-recursion)
{
    void (*volatile indirect)(int) = leave_old_frames;

    if (depth > 0)
        indirect(depth - 1);
    sink++;
}

static WITH_FRAME_POINTER void over_old_frames(void)
{
    char unwritten[4000];

    __asm__ volatile("" : : "r"(unwritten));
    compare();
    sink++;
}

static KEPT void with_alloca(size_t size)
{
    memset(alloca(size), 0, size);
    __asm__ volatile("" : : "r"(alloca(size)) : "memory");
    compare();
    sink++;
}

static KEPT void realigned(size_t size)
{
    _Alignas(128) char aligned[128] = "";

    __asm__ volatile("" : : "r"(aligned), "r"(alloca(size)) : "memory");
    compare();
    sink++;
}

static int order(const void *first, const void *second)
{
    compare();
    return *(const int *)first - *(const int *)second;
}

int main(void)
{
    scenario = "recursion";
    recurse(50);
    scenario = "old frames";
    leave_old_frames(100);
    over_old_frames();
    scenario = "alloca";
    with_alloca(16 + (size_t)sink % 2);
    scenario = "a realigned stack";
    realigned(16 + (size_t)sink % 2);
    scenario = "a callback from libc";
    qsort((int[]){2, 1}, 2, sizeof(int), order);
    printf("%d compared, %d wrong\n", compared, wrong);
    return 0;
}
