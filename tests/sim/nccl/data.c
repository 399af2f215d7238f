/* What each collective does to the bytes. */
#include <math.h>
#include <string.h>

#include "tests/sim/nccl/internal.h"

size_t nccl_type_size(ncclDataType_t type)
{
    static const size_t sizes[] = {1, 1, 4, 4, 8, 8, 2, 4, 8, 2, 1, 1};
    return (size_t)type < SIM_COUNT(sizes) ? sizes[type] : 0;
}

bool nccl_can_reduce(ncclDataType_t type, ncclRedOp_t operator)
{
    return type <= ncclBfloat16 && (unsigned)operator<= ncclAvg;
}

/* Both 16-bit formats: a sign, an exponent, and this many bits of fraction. */
static double widen(uint16_t bits, int fraction_bits)
{
    int top = 0x7fff >> fraction_bits, exponent = bits >> fraction_bits & top;
    int one = 1 << fraction_bits, fraction = bits & (one - 1);
    double size =
        ldexp(exponent ? one + fraction : 2 * fraction, exponent - top / 2 - fraction_bits);
    if (exponent == top)
        size = fraction ? NAN : INFINITY;
    return bits >> 15 ? -size : size;
}

static uint16_t narrow(double value, int fraction_bits)
{
    int top = 0x7fff >> fraction_bits, sign = signbit(value) ? 0x8000 : 0;
    if (!isfinite(value))
        return (uint16_t)(sign | top << fraction_bits | (isnan(value) ? 1 : 0));
    int exponent = value == 0 ? 1 : (int)fmax(ilogb(value) + (top >> 1), 1);
    double steps = nearbyint(ldexp(fabs(value), fraction_bits + top / 2 - exponent));
    return (uint16_t)(sign |
                      (int)fmin(((exponent - 1) << fraction_bits) + steps, top << fraction_bits));
}

#define AS_IS(value, unused) (value)
#define COMBINE(stored, wide, load, store, format)                             \
    for (size_t i = 0; i < request->count; i++) {                              \
        wide total = (wide)load(((const stored *)inputs[0])[i], format);       \
        for (int rank = 1; rank < ranks; rank++) {                             \
            wide next = (wide)load(((const stored *)inputs[rank])[i], format); \
            if (operator== ncclSum || operator== ncclAvg)                      \
                total += next;                                                 \
            else if (operator== ncclProd)                                      \
                total *= next;                                                 \
            else if (operator== ncclMax ? next > total : next<total)           \
                total = next;                                                  \
        }                                                                      \
        total = operator== ncclAvg ? total / (wide)ranks : total;              \
        ((stored *)request->output)[i] = (stored)store(total, format);         \
    }
#define REDUCER(name, ...)                                                                   \
    static void reduce_##name(const struct request *request, const char **inputs, int ranks) \
    {                                                                                        \
        ncclRedOp_t operator= request->operator;                                             \
        COMBINE(__VA_ARGS__)                                                                 \
    }

// NOLINTBEGIN(bugprone-signed-char-misuse,cert-str34-c): these are numbers
REDUCER(i8, int8_t, int64_t, AS_IS, AS_IS, 0)
// NOLINTEND(bugprone-signed-char-misuse,cert-str34-c)
REDUCER(u8, uint8_t, uint64_t, AS_IS, AS_IS, 0)
REDUCER(i32, int32_t, int64_t, AS_IS, AS_IS, 0)
REDUCER(u32, uint32_t, uint64_t, AS_IS, AS_IS, 0)
REDUCER(i64, int64_t, int64_t, AS_IS, AS_IS, 0)
REDUCER(u64, uint64_t, uint64_t, AS_IS, AS_IS, 0)
REDUCER(f16, uint16_t, double, widen, narrow, 10)
REDUCER(f32, float, float, AS_IS, AS_IS, 0)
REDUCER(f64, double, double, AS_IS, AS_IS, 0)
REDUCER(bf16, uint16_t, double, widen, narrow, 7)

static void reduce(const struct request *request, size_t offset)
{
    static void (*const reducers[])(const struct request *, const char **, int) = {
        reduce_i8,  reduce_u8,  reduce_i32, reduce_u32, reduce_i64,
        reduce_u64, reduce_f16, reduce_f32, reduce_f64, reduce_bf16};
    const char *inputs[MOST_RANKS];
    for (int rank = 0; rank < request->comm->size; rank++)
        inputs[rank] = nccl_outbox(request->comm, rank, rank, false) + offset;
    reducers[request->type](request, inputs, request->comm->size);
}

size_t nccl_input_bytes(const struct request *request)
{
    size_t bytes = request->count * nccl_type_size(request->type);
    size_t for_each = bytes * (size_t)request->comm->size;
    bool is_root = request->comm->rank == request->other;
    switch (request->function) {
    case REDUCE_SCATTER:
    case ALL_TO_ALL:
        return for_each;
    case BROADCAST:
        return is_root ? bytes : 0;
    case SCATTER:
        return is_root ? for_each : 0;
    case RECEIVE:
        return 0;
    default:
        return bytes;
    }
}

void nccl_deliver(const struct request *request)
{
    ncclComm_t comm = request->comm;
    enum function function = request->function;
    size_t bytes = request->count * nccl_type_size(request->type);
    bool takes_a_part = function == REDUCE_SCATTER || function == ALL_TO_ALL || function == SCATTER;
    size_t offset = takes_a_part ? (size_t)comm->rank * bytes : 0;
    if (function == SEND ||
        ((function == REDUCE || function == GATHER) && comm->rank != request->other))
        return;
    if (function <= REDUCE_SCATTER) {
        reduce(request, offset);
    } else if (function == BROADCAST || function == SCATTER || function == RECEIVE) {
        memcpy(request->output,
               nccl_outbox(comm, request->other, comm->rank, function == RECEIVE) + offset, bytes);
    } else {
        for (int rank = 0; rank < comm->size; rank++)
            memcpy((char *)request->output + (size_t)rank * bytes,
                   nccl_outbox(comm, rank, rank, false) + offset, bytes);
    }
}
