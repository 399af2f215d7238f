/* A CUDA program with a known answer. It needs the driver alone, and so no
 * toolkit. */
#ifndef TRACECP_CLI_DOCTOR_SPIN_PROGRAM_H
#define TRACECP_CLI_DOCTOR_SPIN_PROGRAM_H

/* Each round launches one kernel that spins for this long, and reads four bytes
 * back. */
#define TC_SPIN_ROUNDS 5
#define TC_SPIN_NS 20000000
#define TC_SPIN_KERNEL "spin_ns"

/* The argument of `tracecp doctor` that makes the command be this program. */
#define TC_SPIN_ARGUMENT "--spin"

extern const char tc_spin_ptx[];

/* Gives the exit status. */
int tc_spin_program(void);

#endif
