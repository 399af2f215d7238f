#include "preload/stack/unwinder.h"

#include <errno.h>
#include <execinfo.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/private_library.h"
#include "preload/stack/libunwind_api.h"
#include "preload/system/system.h"

typedef int unwind_function(void **addresses, int capacity);
static unwind_function *_Atomic unwind;

static TC_THREAD_LOCAL struct tc_address_range own_stack;
static TC_THREAD_LOCAL bool has_asked_for_stack;

/* The program may use the same copy of libunwind, and must find it as it was. */
static TC_THREAD_LOCAL bool is_unwinding;
static __typeof__(((struct tc_unw_accessors *)NULL)->access_mem) access_memory_for_program;

size_t tc_stack_room(void)
{
    void *here = __builtin_frame_address(0);

    if (!has_asked_for_stack) {
        has_asked_for_stack = true;
        own_stack = tc_thread_stack();
    }
    return tc_range_holds(own_stack, here) ? (uintptr_t)here - own_stack.start : SIZE_MAX;
}

static bool is_readable(uintptr_t address)
{
    void *here = __builtin_frame_address(0);

    if (tc_range_holds(own_stack, here) && address >= (uintptr_t)here &&
        address <= own_stack.end - sizeof(uint64_t))
        return true;
    /* A probe: the kernel reads the mask's 8 bytes, or gives EFAULT, and then rejects the -1. */
    int saved = errno;
    bool readable = address != 0 &&
                    syscall(SYS_rt_sigprocmask, -1, address, NULL, sizeof(uint64_t)) != 0 &&
                    errno != EFAULT;
    errno = saved;
    return readable;
}

/*
 * libunwind's own accessor tests an address by writing from it into a pipe. In a program that has
 * closed its descriptors and opened others, that would read from and write to the program's files.
 */
__attribute__((no_sanitize("address", "thread"))) static int
access_memory(struct unw_addr_space *space, uint64_t address, uint64_t *value, int write,
              void *argument)
{
    typedef uint64_t unaligned_word __attribute__((aligned(1), may_alias));
    unaligned_word *word = (unaligned_word *)address; // NOLINT(performance-no-int-to-ptr)

    if (!is_unwinding)
        return access_memory_for_program(space, address, value, write, argument);
    if (write)
        *word = *value;
    else if (is_readable(address))
        *value = *word;
    else
        return -TC_UNW_EUNSPEC;
    return 0;
}

/* Linked, or opened globally, libunwind would take over the program's C++ exceptions. */
static bool open_libunwind(void)
{
    void *library = tc_open_private_library("libunwind.so.8");
    struct tc_unw_accessors *(*get_accessors)(struct unw_addr_space *);
    struct unw_addr_space **local_space;
    unwind_function *unw_backtrace;

    if (!library || !tc_bind_function(library, TC_UNW_GET_ACCESSORS, &get_accessors) ||
        !tc_bind_function(library, TC_UNW_LOCAL_ADDR_SPACE, &local_space) ||
        !tc_bind_function(library, "unw_backtrace", &unw_backtrace))
        return false;
    access_memory_for_program = get_accessors(*local_space)->access_mem;
    get_accessors(*local_space)->access_mem = access_memory;
    unwind = unw_backtrace;
    return true;
}

void tc_unwinder_stop_caching(void)
{
    void *first;

    backtrace(&first, 1); /* its first call loads libgcc */
    unwind = backtrace;
}

void tc_unwinder_start(void)
{
    if (!unwind && !open_libunwind())
        tc_unwinder_stop_caching();
}

size_t tc_unwind(void **addresses, int capacity)
{
    is_unwinding = true;
    int count = unwind(addresses, capacity);
    is_unwinding = false;

    return count > 0 ? (size_t)count : 0;
}
