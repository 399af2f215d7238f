/*
 * The argument kinds of calls.def. From a row's list come the wrapper's signature, a struct laid
 * out like CUPTI's parameter struct for that call, and the code that reads it.
 */
#ifndef TRACECP_PRELOAD_CALLS_ARGUMENTS_H
#define TRACECP_PRELOAD_CALLS_ARGUMENTS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "tracecp/recording.h"

/* What a call's arguments say. */
struct tc_arguments {
    uint64_t stream;
    uint64_t handle_or_flags; /* an event, a signal, a context, or a new stream's flags */
    uint64_t bytes;
    const uint64_t *new_handle; /* where a create puts its result */
    void **host_function, **user_data;
    unsigned batch_size;
    bool has_stream, has_bytes, takes_status, names_context, is_managed;
    uint8_t direction;
};

struct tc_dim3 {
    unsigned x, y, z;
};

struct tc_extent {
    size_t width, height, depth;
};

struct tc_pitched {
    void *pointer;
    size_t pitch, width, height;
};

/* The start of both cudaLaunchConfig_t and CUlaunchConfig. */
struct tc_launch_config {
    unsigned shape[8];
    uint64_t stream;
};

struct tc_ipc_handle {
    char bytes[64];
};

/* A CUstreamBatchMemOpParams that waits for a value or writes one. */
struct tc_memory_operation {
    uint32_t operation;
    uint64_t address;
    union {
        uint32_t value;
        uint64_t value64;
    };
    uint64_t unused[3];
};

enum {
    TC_CU_STREAM_MEM_OP_WAIT_VALUE_32 = 1,
    TC_CU_STREAM_MEM_OP_WAIT_VALUE_64 = 4
};

/* The signal of another API, which no call of the program sends. */
#define TC_FOREIGN_SIGNAL 1

/* One value at one address stands for an event. It is odd, and so no event's handle. */
static inline uint64_t tc_signal_of(uint64_t address, uint64_t value)
{
    return (address + value * UINT64_C(0x9e3779b97f4a7c15)) << 1 | 1;
}

/* The signal is that of the last wait, and 0 if the batch only writes. */
static inline void tc_read_batch(struct tc_arguments *arguments,
                                 const struct tc_memory_operation *batch)
{
    const unsigned most = 256; /* CUDA refuses more without reading them */

    for (unsigned i = 0; batch && arguments->batch_size < most && i < arguments->batch_size; i++) {
        if (batch[i].operation == TC_CU_STREAM_MEM_OP_WAIT_VALUE_32)
            arguments->handle_or_flags = tc_signal_of(batch[i].address, batch[i].value);
        else if (batch[i].operation == TC_CU_STREAM_MEM_OP_WAIT_VALUE_64)
            arguments->handle_or_flags = tc_signal_of(batch[i].address, batch[i].value64);
    }
}

static inline void tc_read_stream(struct tc_arguments *arguments, uint64_t stream)
{
    arguments->stream = stream;
    arguments->has_stream = true;
}

static inline void tc_read_config(struct tc_arguments *arguments,
                                  const struct tc_launch_config *config)
{
    if (config)
        tc_read_stream(arguments, config->stream);
}

/* A width and a height multiply. */
static inline void tc_read_bytes(struct tc_arguments *arguments, uint64_t bytes)
{
    if (arguments->has_bytes && __builtin_mul_overflow(arguments->bytes, bytes, &bytes))
        bytes = UINT64_MAX;
    arguments->bytes = bytes;
    arguments->has_bytes = true;
}

/* Of enum cudaMemcpyKind, whose last member, cudaMemcpyDefault, does not tell. */
static inline uint8_t tc_direction_of_kind(unsigned kind)
{
    static const uint8_t directions[] = {TC_RECORDED_HOST_TO_HOST, TC_RECORDED_HOST_TO_DEVICE,
                                         TC_RECORDED_DEVICE_TO_HOST, TC_RECORDED_DEVICE_TO_DEVICE};
    return kind < sizeof directions ? directions[kind] : 0;
}

// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses): the parameters are types and names

/* Each kind gives `use` its type, and the statement that reads the value `v` into `to`. */
#define TC_KIND_NONE(use, v)            use(int, v, )
#define TC_KIND_INT(use, v)             use(int, v, )
#define TC_KIND_SIZE(use, v)            use(size_t, v, )
#define TC_KIND_POINTER(use, v)         use(void *, v, )
#define TC_KIND_WORD(use, v)            use(uintptr_t, v, ) /* any scalar, or none at all */
#define TC_KIND_DIM3(use, v)            use(struct tc_dim3, v, )
#define TC_KIND_EXTENT(use, v)          use(struct tc_extent, v, )
#define TC_KIND_PITCHED(use, v)         use(struct tc_pitched, v, )
#define TC_KIND_BYTES(use, v)           use(size_t, v, tc_read_bytes(to, from->v))
#define TC_KIND_KIND(use, v)            use(unsigned, v, to->direction = tc_direction_of_kind(from->v))
#define TC_KIND_FROM_HOST(use, v)       use(void *, v, to->direction = TC_RECORDED_HOST_TO_DEVICE)
#define TC_KIND_TO_HOST(use, v)         use(void *, v, to->direction = TC_RECORDED_DEVICE_TO_HOST)
#define TC_KIND_ON_DEVICE(use, v)       use(void *, v, to->direction = TC_RECORDED_DEVICE_TO_DEVICE)
#define TC_KIND_STREAM(use, v)          use(uint64_t, v, tc_read_stream(to, from->v))
#define TC_KIND_CONFIG(use, v)          use(const struct tc_launch_config *, v, tc_read_config(to, from->v))
#define TC_KIND_EVENT(use, v)           use(uint64_t, v, to->handle_or_flags = from->v)
#define TC_KIND_CONTEXT(use, v)         use(uint64_t, v, (to->handle_or_flags = from->v, to->names_context = true))
#define TC_KIND_IPC_HANDLE(use, v)      use(struct tc_ipc_handle, v, )
#define TC_KIND_ADDRESS(use, v)         use(uint64_t, v, to->handle_or_flags = from->v)
#define TC_KIND_VALUE32(use, v)         use(uint32_t, v, to->handle_or_flags = tc_signal_of(to->handle_or_flags, from->v))
#define TC_KIND_VALUE64(use, v)         use(uint64_t, v, to->handle_or_flags = tc_signal_of(to->handle_or_flags, from->v))
#define TC_KIND_BATCH_SIZE(use, v)      use(unsigned, v, to->batch_size = from->v)
#define TC_KIND_BATCH(use, v)           use(const struct tc_memory_operation *, v, tc_read_batch(to, from->v))
#define TC_KIND_FOREIGN(use, v)         use(void *, v, to->handle_or_flags = TC_FOREIGN_SIGNAL)
#define TC_KIND_NEW_MANAGED(use, v)     use(void *, v, to->is_managed = true)
#define TC_KIND_STREAM_FLAGS(use, v)    use(unsigned, v, to->handle_or_flags = from->v)
#define TC_KIND_NEW_STREAM(use, v)      use(uint64_t *, v, to->new_handle = from->v)
#define TC_KIND_NEW_EVENT(use, v)       use(uint64_t *, v, to->new_handle = from->v)
#define TC_KIND_USER_DATA(use, v)       use(void *, v, to->user_data = &from->v)
#define TC_KIND_HOST_FUNCTION(use, v)   use(void *, v, to->host_function = &from->v)
#define TC_KIND_STREAM_CALLBACK(use, v) use(void *, v, (to->host_function = &from->v, to->takes_status = true))

/* Applies `use` to each kind in a list, with `between()` between them. */
#define TC_EACH(use, between, ...) \
    TC_TWELFTH(__VA_ARGS__, TC_EACH11, TC_EACH10, TC_EACH9, TC_EACH8, TC_EACH7, TC_EACH6, TC_EACH5, \
               TC_EACH4, TC_EACH3, TC_EACH2, TC_EACH1, )(use, between, __VA_ARGS__)
#define TC_TWELFTH(a, b, c, d, e, f, g, h, i, j, k, twelfth, ...) twelfth
#define TC_EACH1(use, between, kind)       TC_KIND_##kind(use, a1)
#define TC_EACH2(use, between, kind, ...)  TC_KIND_##kind(use, a2) between() TC_EACH1(use, between, __VA_ARGS__)
#define TC_EACH3(use, between, kind, ...)  TC_KIND_##kind(use, a3) between() TC_EACH2(use, between, __VA_ARGS__)
#define TC_EACH4(use, between, kind, ...)  TC_KIND_##kind(use, a4) between() TC_EACH3(use, between, __VA_ARGS__)
#define TC_EACH5(use, between, kind, ...)  TC_KIND_##kind(use, a5) between() TC_EACH4(use, between, __VA_ARGS__)
#define TC_EACH6(use, between, kind, ...)  TC_KIND_##kind(use, a6) between() TC_EACH5(use, between, __VA_ARGS__)
#define TC_EACH7(use, between, kind, ...)  TC_KIND_##kind(use, a7) between() TC_EACH6(use, between, __VA_ARGS__)
#define TC_EACH8(use, between, kind, ...)  TC_KIND_##kind(use, a8) between() TC_EACH7(use, between, __VA_ARGS__)
#define TC_EACH9(use, between, kind, ...)  TC_KIND_##kind(use, a9) between() TC_EACH8(use, between, __VA_ARGS__)
#define TC_EACH10(use, between, kind, ...) TC_KIND_##kind(use, a10) between() TC_EACH9(use, between, __VA_ARGS__)
#define TC_EACH11(use, between, kind, ...) TC_KIND_##kind(use, a11) between() TC_EACH10(use, between, __VA_ARGS__)

#define TC_COMMA() ,
#define TC_SEMICOLON() ;
#define TC_DECLARE(type, v, read) type v
#define TC_PASS(type, v, read) v
#define TC_PASS_MEMBER(type, v, read) parameters.v
#define TC_READ(type, v, read) read

/* A symbol may have several rows, with different ids. */
#define TC_CALL(way, symbol, role, id, form, form_id, ...)                                     \
    struct tc_parameters_##symbol##_##id {                                                     \
        TC_EACH(TC_DECLARE, TC_SEMICOLON, __VA_ARGS__);                                        \
    };                                                                                         \
    static inline void tc_read_##symbol##_##id(void *parameters, struct tc_arguments *to)      \
    {                                                                                          \
        struct tc_parameters_##symbol##_##id *from = parameters;                               \
        (void)from, (void)to;                                                                  \
        TC_EACH(TC_READ, TC_SEMICOLON, __VA_ARGS__);                                           \
    }
#include "tracecp/calls.def"

// NOLINTEND(bugprone-macro-parentheses)
// clang-format on

#endif
