/* ROCm's device records say how the work was done, and only the calls say what was asked for. */
#include "inputs/kineto_import.h"

/* A shader does some copies, which are then called kernels, or copies within the device. */
static void mend_copy(struct tc_op *op, const struct tc_call *call)
{
    bool has_host_side =
        call->direction == TC_DEVICE_TO_HOST || call->direction == TC_HOST_TO_DEVICE;

    op->kind = TC_OP_MEMCPY;
    if (!op->bytes)
        op->bytes = call->bytes;
    /* Host memory passes for the device's only if it is pinned. */
    if (op->direction == TC_DEVICE_TO_DEVICE && has_host_side)
        op->memory = TC_MEMORY_PINNED;
    if (has_host_side || !op->direction)
        op->direction = call->direction;
}

static void mend_operations(struct tc_builder *builder)
{
    struct tc_trace *trace = builder->trace;
    struct tc_map calls = {0};

    for (uint32_t i = 0; i < trace->calls.count; i++)
        if (trace->calls.at[i].correlation && tc_role_has(trace->calls.at[i].role, TC_SIZED))
            tc_builder_remember(builder, &calls, trace->calls.at[i].correlation, i);
    for (uint32_t i = 0; i < trace->ops.count; i++) {
        uint32_t index = tc_map_get(&calls, trace->ops.at[i].correlation);
        enum tc_role role = index == TC_NONE ? TC_ROLE_UNKNOWN : trace->calls.at[index].role;

        if (tc_role_has(role, TC_COPIES))
            mend_copy(&trace->ops.at[i], &trace->calls.at[index]);
        else if (role == TC_ROLE_MEMSET || role == TC_ROLE_MEMSET_ASYNC)
            trace->ops.at[i].kind = TC_OP_MEMSET;
    }
    tc_map_free(&calls);
}

/* Records number the CPUs too, so they miss the list of devices. If all are alike, any will do. */
static void mend_devices(struct tc_builder *builder)
{
    struct tc_trace *trace = builder->trace;
    struct tc_map listed = {0};

    if (!builder->devices.count)
        return;
    struct tc_listed_device model = builder->devices.at[0];
    for (uint32_t i = 0; i < builder->devices.count; i++)
        if (builder->devices.at[i].name != model.name)
            return;
    for (uint32_t i = 0; i < builder->devices.count; i++)
        tc_builder_remember(builder, &listed, builder->devices.at[i].ordinal, i);
    for (uint32_t i = 0; i < trace->streams.count; i++) {
        model.ordinal = trace->streams.at[i].device;
        if (tc_map_get(&listed, model.ordinal) == TC_NONE)
            TC_BUILDER_PUSH(builder, builder->devices, model);
        tc_builder_remember(builder, &listed, model.ordinal, i);
    }
    tc_map_free(&listed);
}

/* These launches take their grid in threads, and the profiler passes it on as it is. */
static void mend_grids(struct tc_builder *builder)
{
    struct tc_trace *trace = builder->trace;
    uint32_t extended = tc_trace_intern(trace, "hipExtModuleLaunchKernel");
    uint32_t older = tc_trace_intern(trace, "hipHccModuleLaunchKernel");
    struct tc_map in_threads = {0};

    for (uint32_t i = 0; i < trace->calls.count; i++)
        if (trace->calls.at[i].name == extended || trace->calls.at[i].name == older)
            tc_builder_remember(builder, &in_threads, trace->calls.at[i].correlation, i);
    for (uint32_t i = 0; i < builder->kernel_sizes.count; i++) {
        struct tc_kernel_size *size = &builder->kernel_sizes.at[i];

        if (size->block_threads &&
            tc_map_get(&in_threads, trace->ops.at[size->op].correlation) != TC_NONE)
            size->blocks /= size->block_threads;
    }
    tc_map_free(&in_threads);
}

void tc_kineto_mend_rocm(struct tc_kineto *kineto)
{
    mend_operations(&kineto->builder);
    mend_devices(&kineto->builder);
    mend_grids(&kineto->builder);
}
