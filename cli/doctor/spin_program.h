/* CUDA programs with known answers. They need the driver alone, and so no toolkit. */
#ifndef TRACECP_CLI_DOCTOR_SPIN_PROGRAM_H
#define TRACECP_CLI_DOCTOR_SPIN_PROGRAM_H

/* The argument of `tracecp doctor` that makes the command be one of them, which the next names. */
#define TC_SPIN_ARGUMENT "--spin"
#define TC_SPIN_KERNEL "spin_ns"

/* With no name: each round launches one kernel that spins for this long, and reads four bytes back.
 */
#define TC_SPIN_ROUNDS 5
#define TC_SPIN_NS 20000000

/*
 * Short kernels, each with a sync; a read-back to pinned memory; a graph whose two branches fork
 * and join; and bursts of launches. It prints the nanoseconds that a launch takes in those.
 */
#define TC_SPIN_FEATURES "features"
#define TC_SYNCED_KERNELS 100
#define TC_GRAPH_FORKS 3
#define TC_GRAPH_KERNELS (3 * TC_GRAPH_FORKS)

/* An all-reduce with no communicator, which NCCL describes and then refuses. */
#define TC_SPIN_NCCL "nccl"
#define TC_NCCL_BYTES 4000
#define TC_EXIT_NO_NCCL 77

extern const char tc_spin_ptx[];

/* `name` may be NULL. Gives the exit status. */
int tc_spin_program(const char *name);

#endif
