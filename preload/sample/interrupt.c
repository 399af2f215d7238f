#include "preload/sample/interrupt.h"

#include <asm/perf_regs.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/array.h"
#include "preload/sample/descriptors.h"
#include "preload/stack/other_stack.h"
#include "preload/stack/seccomp.h"

enum {
    RING_SIZE = 64 << 10, /* a whole number of pages of any size */
    STACK_COPIED = 24 << 10,
    DELAY_NS = 10000, /* the least that the kernel allows */
    /* Without privilege the timer repeats until it finds the thread outside the kernel. */
    UNPRIVILEGED_DELAY_NS = 50000,
    DELAY_IN_KERNEL_NS = 500000, /* the shorter one would slow its work there by a quarter */
    SLACK_NS = 200000            /* in a virtual machine, setting a timer and taking it are slow */
};

/* As the kernel writes it, with the registers in the order of their numbers. */
struct copy {
    struct perf_event_header header;
    uint64_t time_ns, counted_ns, abi;
#ifdef __aarch64__
#define REGISTERS                                                                         \
    (1ULL << PERF_REG_ARM64_X29 | 1ULL << PERF_REG_ARM64_LR | 1ULL << PERF_REG_ARM64_SP | \
     1ULL << PERF_REG_ARM64_PC)
#define LINK(copy) (copy).link
    uint64_t fp, link, sp, pc;
#else
#define REGISTERS (1ULL << PERF_REG_X86_BP | 1ULL << PERF_REG_X86_SP | 1ULL << PERF_REG_X86_IP)
#define LINK(copy) 0
    uint64_t fp, sp, pc;
#endif
    uint64_t room;
    char stack[STACK_COPIED];
    uint64_t stack_size;
};

static struct copy copy;
static bool is_unprivileged;
static int fault;

static int open_event(uint32_t thread)
{
    struct perf_event_attr event = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof event,
        .config = PERF_COUNT_SW_TASK_CLOCK,
        .sample_period = is_unprivileged ? UNPRIVILEGED_DELAY_NS : DELAY_NS,
        .sample_type =
            PERF_SAMPLE_TIME | PERF_SAMPLE_READ | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
        .disabled = true,
        .exclude_kernel = is_unprivileged,
        .exclude_hv = true,
        .use_clockid = true,
        .clockid = CLOCK_MONOTONIC,
        .sample_regs_user = REGISTERS,
        .sample_stack_user = STACK_COPIED,
    };

    return (int)syscall(SYS_perf_event_open, &event, thread, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

static size_t mapped_size(void)
{
    return (size_t)getpagesize() + RING_SIZE;
}

/* Returns 0 or the cause. */
static int open_ring(struct tc_interrupter *interrupter, uint32_t thread)
{
    static bool has_asked, is_safe;

    if (!TC_EXCHANGE(has_asked, true))
        is_safe = tc_is_safe_to_call(SYS_perf_event_open);
    if (!is_safe || !tc_has_own_descriptors())
        return EPERM;
    int file = open_event(thread);
    if (file < 0 && errno == EACCES && !is_unprivileged) {
        is_unprivileged = true;
        file = open_event(thread);
    }
    void *ring = file < 0 ? MAP_FAILED
                          : mmap(NULL, mapped_size(), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (ring == MAP_FAILED) {
        int cause = errno;
        tc_close_own(file);
        return cause;
    }
    interrupter->file = file;
    interrupter->ring = ring;
    interrupter->delay_ns = UNPRIVILEGED_DELAY_NS;
    return 0;
}

static void follow_into_kernel(struct tc_interrupter *interrupter, bool is_there)
{
    uint64_t delay_ns = is_there ? DELAY_IN_KERNEL_NS : UNPRIVILEGED_DELAY_NS;

    if (is_unprivileged && delay_ns != interrupter->delay_ns &&
        syscall(SYS_ioctl, interrupter->file, PERF_EVENT_IOC_PERIOD, &delay_ns) == 0)
        interrupter->delay_ns = delay_ns;
}

static uint64_t time_counted(const struct tc_interrupter *interrupter)
{
    uint64_t counted_ns = 0;

    syscall(SYS_read, interrupter->file, &counted_ns, sizeof counted_ns);
    return counted_ns;
}

/*
 * The kernel switches the timer off a moment after it has fired, and so can undo the next request.
 * Then the event counts no more. It does not either for a thread that has no core, which loses
 * nothing by a new one.
 */
static bool is_request_lost(struct tc_interrupter *interrupter)
{
    uint64_t before_ns = interrupter->unanswered_at_ns;

    interrupter->unanswered_at_ns = interrupter->is_asked ? time_counted(interrupter) : 0;
    return before_ns != 0 && before_ns == interrupter->unanswered_at_ns;
}

bool tc_interrupt(struct tc_interrupter *interrupter, uint32_t thread)
{
    if (is_request_lost(interrupter)) {
        tc_close_interrupter(interrupter);
        *interrupter = (struct tc_interrupter){0};
    }
    if (!interrupter->ring && !interrupter->has_failed) {
        int cause = open_ring(interrupter, thread);

        interrupter->has_failed = cause != 0;
        if (cause != 0 && cause != ESRCH)
            fault = cause;
    }
    if (interrupter->ring && !interrupter->is_asked)
        interrupter->is_asked =
            syscall(SYS_ioctl, interrupter->file, PERF_EVENT_IOC_REFRESH, 1) == 0;
    return interrupter->is_asked;
}

static void read_ring(const struct perf_event_mmap_page *ring, uint64_t from, void *to, size_t size)
{
    const char *data = (const char *)ring + getpagesize();
    size_t start = from % RING_SIZE, before_end = TC_MIN(size, RING_SIZE - start);

    memcpy(to, data + start, before_end);
    memcpy((char *)to + before_end, data, size - before_end);
}

/* The timer may fire again before the kernel has switched it off, so only the first counts. */
static bool copy_first_sample(struct tc_interrupter *interrupter, uint64_t *latest_count_ns)
{
    struct perf_event_mmap_page *ring = interrupter->ring;
    uint64_t head = TC_LOAD(ring->data_head);
    struct perf_event_header header;
    bool has_one = false;

    for (uint64_t at = ring->data_tail; at < head; at += TC_MAX(header.size, sizeof header)) {
        read_ring(ring, at, &header, sizeof header);
        if (header.type != PERF_RECORD_SAMPLE)
            continue;
        read_ring(ring, at + offsetof(struct copy, counted_ns), latest_count_ns,
                  sizeof *latest_count_ns);
        if (!has_one)
            read_ring(ring, at, &copy, TC_MIN(header.size, sizeof copy));
        has_one = true;
    }
    TC_STORE(ring->data_tail, head);
    return has_one;
}

static bool read_stack(const void *address, void *to, size_t size)
{
    uintptr_t offset = (uintptr_t)address - copy.sp;

    if (offset < copy.stack_size && size <= copy.stack_size - offset) {
        memcpy(to, copy.stack + offset, size);
        return true;
    }
    return false;
}

bool tc_take_interruption(struct tc_interrupter *interrupter, struct tc_interruption *interruption,
                          struct tc_raw_stack *stack)
{
    uint64_t due_ns = interrupter->counted_ns + interrupter->delay_ns + SLACK_NS;

    if (!interrupter->is_asked)
        return false;
    if (!copy_first_sample(interrupter, &interrupter->counted_ns)) {
        if (is_unprivileged && interrupter->delay_ns != DELAY_IN_KERNEL_NS &&
            time_counted(interrupter) > due_ns)
            follow_into_kernel(interrupter, true);
        return false;
    }
    interrupter->is_asked = false;
    bool is_late = is_unprivileged && copy.counted_ns > due_ns;
    follow_into_kernel(interrupter, is_late);
    *interruption = (struct tc_interruption){
        .time_ns = (int64_t)copy.time_ns,
        .was_in_kernel = is_late || (copy.header.misc & PERF_RECORD_MISC_CPUMODE_MASK) ==
                                        PERF_RECORD_MISC_KERNEL,
        .has_stack = !is_late && copy.header.size == sizeof copy,
    };
    stack->native_count = 0;
    if (interruption->has_stack)
        tc_unwind_other(stack, (struct tc_registers){copy.pc, copy.sp, copy.fp, LINK(copy)},
                        read_stack);
    return true;
}

void tc_close_interrupter(const struct tc_interrupter *interrupter)
{
    if (!interrupter->ring)
        return;
    munmap(interrupter->ring, mapped_size());
    tc_close_own(interrupter->file);
}

bool tc_interrupter_lacks_privilege(void)
{
    return is_unprivileged;
}

int tc_interrupter_fault(void)
{
    return fault;
}
