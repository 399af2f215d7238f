#include "tracecp/collectives.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/array.h"
#include "common/pattern.h"

enum {
    NAME_SIZE = 512
};

struct row {
    const char *pattern; /* for a name in lower case, without underscores */
    enum tc_collective_kind kind;
};

/*
 * The first row that fits decides, and OTHER leaves the kind to the words below. Those words alone
 * prove nothing: torch.compile puts "all_reduce" in the names of the kernels around one.
 */
static const struct row kernels[] = {
    /* NCCL, RCCL, MSCCL, MSCCL++ and NVSHMEM, and PyTorch's kernels on their device APIs. */
    {"*putsignalkernel*", TC_COLLECTIVE_ONE_SIDED},
    {"*nccl*signal*", TC_COLLECTIVE_ONE_SIDED},
    {"*nvshmem*signal*", TC_COLLECTIVE_ONE_SIDED},
    {"*nvshmem*wait*", TC_COLLECTIVE_ONE_SIDED},
    {"*nvshmem*rma*", TC_COLLECTIVE_ONE_SIDED},
    {"*nccl*", TC_COLLECTIVE_OTHER},
    {"*rccl*", TC_COLLECTIVE_OTHER},
    {"*msccl*", TC_COLLECTIVE_OTHER},
    {"*nvshmem*", TC_COLLECTIVE_OTHER},
    /* vLLM, and its descendants in SGLang and AITER. */
    {"*crossdevicereduce*", TC_COLLECTIVE_ALL_REDUCE},
    {"*quickreduce*allreduce*", TC_COLLECTIVE_ALL_REDUCE},
    /* DeepEP. Its low-latency kernels send in one launch and receive in another. */
    {"*deepep*getdispatchlayout*", TC_COLLECTIVE_NONE},
    {"*deepep*internodell*", TC_COLLECTIVE_ONE_SIDED},
    {"*deepep*barrier*", TC_COLLECTIVE_BARRIER},
    {"*deepep*dispatch*", TC_COLLECTIVE_ALL_TO_ALL},
    {"*deepep*combine*", TC_COLLECTIVE_ALL_TO_ALL},
    {"*deepep*notify*", TC_COLLECTIVE_ALL_TO_ALL},
    /* PyTorch's symmetric memory. */
    {"*symmetricmemory*barrierkernel*", TC_COLLECTIVE_BARRIER},
    {"*symmetricmemory*waitsignalkernel*", TC_COLLECTIVE_ONE_SIDED},
    {"*multimemall*kernel*", TC_COLLECTIVE_OTHER},
    {"*multimemoneshot*reducekernel*", TC_COLLECTIVE_OTHER},
    /* The same, TensorRT-LLM and FlashInfer. */
    {"*oneshotallreduce*kernel*", TC_COLLECTIVE_ALL_REDUCE},
    {"*twoshotallreduce*kernel*", TC_COLLECTIVE_ALL_REDUCE},
    {"*allreducefusionkernel*", TC_COLLECTIVE_ALL_REDUCE},
    /* Transformer Engine. */
    {"*kuserbuffersp*", TC_COLLECTIVE_ONE_SIDED},
    {"*userbuffersfp16suminplacegpu*ag", TC_COLLECTIVE_ALL_GATHER},
    {"*userbuffersfp16suminplacegpu*rs*", TC_COLLECTIVE_REDUCE_SCATTER},
    {"*userbuffersfp16suminplacegpu*", TC_COLLECTIVE_ALL_REDUCE},
};

static const struct row words[] = {
    {"*allreduce*", TC_COLLECTIVE_ALL_REDUCE}, {"*reducescatter*", TC_COLLECTIVE_REDUCE_SCATTER},
    {"*allgather*", TC_COLLECTIVE_ALL_GATHER}, {"*alltoall*", TC_COLLECTIVE_ALL_TO_ALL},
    {"*broadcast*", TC_COLLECTIVE_BROADCAST},  {"*bcast*", TC_COLLECTIVE_BROADCAST},
    {"*reduce*", TC_COLLECTIVE_REDUCE},        {"*send*", TC_COLLECTIVE_SEND_RECV},
    {"*recv*", TC_COLLECTIVE_SEND_RECV},       {"*barrier*", TC_COLLECTIVE_BARRIER},
};

/* Stops at the arguments, whose types may well be NCCL's in a kernel that only computes. */
static void simplify(char simple[NAME_SIZE], const char *name)
{
    static const char unnamed[] = "(anonymous namespace)";
    size_t length = 0;

    while (*name && length < NAME_SIZE - 1) {
        if (strncmp(name, unnamed, strlen(unnamed)) == 0)
            name += strlen(unnamed);
        else if (*name == '<' || *name == '(')
            break;
        else if (*name++ != '_')
            simple[length++] = (char)tolower((unsigned char)name[-1]);
    }
    simple[length] = '\0';
}

static enum tc_collective_kind look_up(const struct row *rows, size_t count, const char *simple,
                                       enum tc_collective_kind otherwise)
{
    for (size_t i = 0; i < count; i++) {
        if (tc_matches(rows[i].pattern, simple))
            return rows[i].kind;
    }
    return otherwise;
}

enum tc_collective_kind tc_collective_kind_of_call(const char *name)
{
    char simple[NAME_SIZE];

    simplify(simple, name);
    return look_up(words, TC_LENGTH(words), simple, TC_COLLECTIVE_OTHER);
}

/* The list has parts of names, between commas; a `-` before one says that it is no collective. */
static bool is_listed(const char *list, const char *name, bool *is_collective)
{
    while (list && *(list += strspn(list, ", "))) {
        char pattern[NAME_SIZE];
        *is_collective = *list != '-';
        list += !*is_collective;
        size_t length = strcspn(list, ",");
        while (length > 0 && list[length - 1] == ' ')
            length--;
        snprintf(pattern, sizeof pattern, "*%.*s*", (int)length, list);
        if (length > 0 && tc_matches(pattern, name))
            return true;
        list += length;
    }
    return false;
}

enum tc_collective_kind tc_collective_kind_of_kernel(const char *name)
{
    char simple[NAME_SIZE];
    bool is_collective;

    simplify(simple, name);
    enum tc_collective_kind kind = look_up(kernels, TC_LENGTH(kernels), simple, TC_COLLECTIVE_NONE);
    if (is_listed(getenv("TRACECP_COLLECTIVES"), name, &is_collective)) {
        if (!is_collective)
            return TC_COLLECTIVE_NONE;
        if (kind == TC_COLLECTIVE_NONE || kind == TC_COLLECTIVE_ONE_SIDED)
            kind = TC_COLLECTIVE_OTHER;
    }
    return kind == TC_COLLECTIVE_OTHER ? tc_collective_kind_of_call(name) : kind;
}

const char *tc_collective_kind_name(enum tc_collective_kind kind)
{
    static const char *const names[TC_COLLECTIVE_KIND_COUNT] = {
        [TC_COLLECTIVE_OTHER] = "collective",
        [TC_COLLECTIVE_ALL_REDUCE] = "all-reduce",
        [TC_COLLECTIVE_ALL_GATHER] = "all-gather",
        [TC_COLLECTIVE_REDUCE_SCATTER] = "reduce-scatter",
        [TC_COLLECTIVE_ALL_TO_ALL] = "all-to-all",
        [TC_COLLECTIVE_BROADCAST] = "broadcast",
        [TC_COLLECTIVE_REDUCE] = "reduce",
        [TC_COLLECTIVE_SEND_RECV] = "send/receive",
        [TC_COLLECTIVE_BARRIER] = "barrier",
        [TC_COLLECTIVE_ONE_SIDED] = "one-sided transfer",
    };

    return names[kind];
}
