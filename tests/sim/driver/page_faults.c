/* With SIM_PAGE_FAULT_NS, the host really faults on the managed memory that was last prefetched. */
#include <signal.h>
#include <sys/mman.h>

#include "tests/sim/driver/driver.h"

enum {
    MIGRATED_BYTES = 64 << 10
};

static char *away;
static size_t away_size;
static uint64_t fault_ns;

static void on_fault(int number, siginfo_t *fault, SIM_UNUSED void *context)
{
    uint64_t start = sim_now();
    size_t offset = ((uintptr_t)fault->si_addr - (uintptr_t)away) / MIGRATED_BYTES * MIGRATED_BYTES;
    if (offset >= away_size || mprotect(away + offset, MIGRATED_BYTES, PROT_READ | PROT_WRITE)) {
        signal(number, SIG_DFL);
        return;
    }
    sim_sleep_until(start + fault_ns);
    sim_report_overhead(SIM_PAGE_FAULT, start);
}

void sim_move_to_device(char *start, size_t size)
{
    fault_ns = (uint64_t)sim_switch("SIM_PAGE_FAULT_NS", 0);
    if (!fault_ns)
        return;
    mprotect(away, away_size, PROT_READ | PROT_WRITE);
    away = start;
    away_size = size / MIGRATED_BYTES * MIGRATED_BYTES;
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO}, NULL);
    mprotect(away, away_size, PROT_NONE);
}
