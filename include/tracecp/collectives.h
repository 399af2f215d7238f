/* Which kernels wait for other ranks, by their names. */
#ifndef TRACECP_COLLECTIVES_H
#define TRACECP_COLLECTIVES_H

enum tc_collective_kind {
    TC_COLLECTIVE_NONE,
    TC_COLLECTIVE_OTHER, /* the name does not tell */
    TC_COLLECTIVE_ALL_REDUCE,
    TC_COLLECTIVE_ALL_GATHER,
    TC_COLLECTIVE_REDUCE_SCATTER,
    TC_COLLECTIVE_ALL_TO_ALL,
    TC_COLLECTIVE_BROADCAST,
    TC_COLLECTIVE_REDUCE,
    TC_COLLECTIVE_SEND_RECV, /* NCCL runs all-to-all, gather and scatter by this kernel too */
    TC_COLLECTIVE_BARRIER,
    TC_COLLECTIVE_ONE_SIDED, /* communication whose ends on the ranks need not coincide */
    TC_COLLECTIVE_KIND_COUNT
};

/*
 * By the patterns in TRACECP_COLLECTIVES, and then by the table. NCCL names a kernel that serves a
 * group of calls after one of them, and may run one kind by another's kernel: believe a call first.
 */
enum tc_collective_kind tc_collective_kind_of_kernel(const char *name);

/* From a name such as "ncclAllReduce", "nccl:all_reduce" or "_allgather_base". Never NONE. */
enum tc_collective_kind tc_collective_kind_of_call(const char *name);

/* Such as "all-reduce"; NULL for NONE. */
const char *tc_collective_kind_name(enum tc_collective_kind kind);

#endif
