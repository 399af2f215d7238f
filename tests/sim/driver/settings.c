#include "tests/sim/driver/driver.h"

struct sim_settings sim_settings;

static uint64_t amount(const char *name, uint64_t otherwise)
{
    return (uint64_t)sim_switch(name, (int64_t)otherwise);
}

/* Medians from traces of V100 to B200 GPUs. The bus is slower than any of theirs, so that the
 * host's memcpy, which moves the bytes, fits inside the simulated copy. */
static const struct sim_settings usual = {
    .launch_call = 7000,
    .launch_latency = 8200,
    .copy_call = 3000,
    .copy_latency = 4000,
    .queue_gap = 1000,
    .kernel = 3000,
    .small_copy = 3000,
    .sync_latency = 7000,
    .stream_sync_call = 1000,
    .device_sync_call = 4500,
    .record_call = 2000,
    .wait_call = 1000,
    .allocate_call = 5000,
    .context_creation = 10000000,
    .function_loading = 100000,
    .staging_lead = 50000,
    .bus_bytes_per_us = 4000,
    .device_bytes_per_us = 8000,
};

static const struct sim_settings fast = {
    .queue_gap = 1,
    .kernel = 10,
    .small_copy = 10,
    .bus_bytes_per_us = 1000000,
    .device_bytes_per_us = 1000000,
};

void sim_read_settings(void)
{
    struct sim_settings *s = &sim_settings;
    *s = sim_switch("SIM_FAST", 0) ? fast : usual;
    s->launch_call = amount("SIM_LAUNCH_NS", s->launch_call);
    s->kernel = amount("SIM_KERNEL_NS", s->kernel);
    s->host_function = amount("SIM_HOST_FUNCTION_NS", s->kernel);
    s->context_creation = amount("SIM_STARTUP_NS", s->context_creation);
    s->function_loading = amount("SIM_LOADING_NS", s->function_loading);
    if (sim_switch_is("CUDA_MODULE_LOADING", "EAGER"))
        s->function_loading = 0;
    s->pageable_async_limit = amount("SIM_PAGEABLE_ASYNC_BYTES", 1 << 20);
    s->devices = (int)sim_switch("SIM_DEVICES", 1);
    if (s->devices > SIM_MAX_DEVICES)
        s->devices = SIM_MAX_DEVICES;
    s->launch_blocking = sim_switch_is("CUDA_LAUNCH_BLOCKING", "1");
    s->loading_drains = sim_switch("SIM_LOADING_WAITS", 0);
    s->free_waits = sim_switch("SIM_FREE_WAITS", 1);
    s->pageable_download_waits = sim_switch("SIM_PAGEABLE_DOWNLOAD_WAITS", 1);
    s->device_copy_waits = sim_switch("SIM_DEVICE_COPY_WAITS", 0);
    s->graphs_scatter = sim_switch("SIM_GRAPHS_SCATTER", 0);
    s->own_driver_ids = sim_switch("SIM_OWN_DRIVER_IDS", 0);
    s->id_offset = (uint32_t)sim_switch("SIM_ID_OFFSET", 0);
    s->ids_skipped = (uint32_t)sim_switch("SIM_IDS_SKIPPED", 0);
    s->under_mps = sim_switch("SIM_MPS", 0);
    s->readback = sim_switch("SIM_READBACK", INT64_MIN);
    s->fixed_readback = s->readback != INT64_MIN;
}
