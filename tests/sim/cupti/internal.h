/* The simulated CUPTI. It hears from the driver, and holds its client to the order of calls that
 * production profilers use: see rules.c. */
#ifndef SIM_CUPTI_INTERNAL_H
#define SIM_CUPTI_INTERNAL_H

#include <stdatomic.h>

#include "tests/sim/common/interface.h"

#define KIND(name) CUPTI_ACTIVITY_KIND_##name
#define KIND_BIT(name) (1ULL << KIND(name))

/* version.c, built once for each library. */
struct sim_cupti_release {
    uint32_t version, runtime_ids, driver_ids;
};
extern const struct sim_cupti_release sim_release;
enum {
    SIM_CUPTI_11_8 = 18,
    SIM_CUPTI_12_0 = 19,
    SIM_CUPTI_12_3 = 21,
    SIM_CUPTI_12_6 = 24,
    SIM_CUPTI_13 = 130000,
    SIM_CUPTI_13_1 = 130100,
    SIM_CUPTI_13_2 = 130200
};

extern const char *const sim_runtime_names[];
extern const char *const sim_driver_names[];

/* attach.c */
struct sim_cupti_settings {
    int64_t skew, drop_every, bad_times_every, displace_after, fail_after;
    int64_t clock_bug_every, half_written_at, warn_after, clock_ppm;
    uint64_t flush_within, flush_time;
    uint32_t version; /* that it says it is, and whose faults it has */
    CUptiResult refusal;
    bool prior_subscriber, size_untold, unknown_device, no_device_records, early_dump_is_empty,
        green_contexts;
    bool needs_call_records;
};
extern struct sim_cupti_settings sim_cupti_settings;
extern const struct sim_interface *sim_driver;
/* Starts every function that a client can call, and says whether the rules bind its caller. */
#define SIM_ENTER() sim_cupti_enter(__func__, __builtin_return_address(0))
bool sim_cupti_enter(const char *function, void *caller);

/* callers.c */
bool sim_is_tracer(void *address);
bool sim_called_by_loader(void);
bool sim_called_by_exit(void);
/* From inside a CUPTI function that the tracer interposes. */
bool sim_called_for_another_client(void);
bool sim_holds_static_mutex(void *caller);

/* rules.c. Only the tracer's calls come here. */
void sim_check_call(const char *function);
void sim_check_subscribe(CUptiResult result);
void sim_check_callback_enabled(CUpti_CallbackDomain domain, uint32_t id);
void sim_check_clock(void);
void sim_check_attribute(const char *name, int attribute, uint8_t value);
void sim_check_buffer_callbacks(void);
void sim_check_kind(CUpti_ActivityKind kind);
void sim_check_buffer(const uint8_t *buffer, size_t size);
void sim_check_disabling(CUpti_ActivityKind kind);
void sim_check_flush(bool forced, bool all_complete);
void sim_note_flush_end(void);
enum {
    SIM_THREAD_ID_ATTRIBUTE = -1
};
/* And these say what else has happened. */
enum sim_fact {
    SIM_WORK_RECORDED,
    SIM_RECORDS_DELIVERED,
    SIM_RECORD_READ,
    SIM_DROPPED_COUNT_READ,
    SIM_DISPLACED,
    SIM_FAILED
};
void sim_note(enum sim_fact fact);
void sim_note_sleep(uint64_t length);
void sim_check_cuda_call(const struct sim_call *call, CUpti_ApiCallbackSite site);
void sim_check_context_end(void);
void sim_check_teardown(void);

/* callbacks.c */
void sim_call_back_api(struct sim_call *call, CUpti_ApiCallbackSite site);
void sim_call_back_resource(const struct sim_resource *resource);
void sim_call_back_fatal_error(void);
void sim_call_back_warning(void);

/* activity.c */
bool sim_kind_enabled(CUpti_ActivityKind kind);
bool sim_api_recorded(const struct sim_call *call);
bool sim_correlation_promised(void);
bool sim_buffers_are_zeroed(void);
uint32_t sim_thread_id(void);
bool sim_clock_is_registered(void);
/* Whether kernels were off when a graph was built. */
void sim_note_graph_built(void);
bool sim_graphs_are_untraced(void);
/* A time of CLOCK_MONOTONIC, on the clock that the client chose. */
uint64_t sim_client_time(uint64_t time);
void sim_disable_all_kinds(void);
void sim_use_clock(CUpti_TimestampCallbackFunc clock);

/* records.c. CUDA 13.2 has these for green contexts, and the headers that we build with do not. */
#define SIM_KIND_GREEN_CONTEXT ((CUpti_ActivityKind)59)
struct sim_green_context {
    CUpti_ActivityKind kind;
    uint32_t context, parent, device;
};
union sim_record {
    CUpti_Activity any;
    CUpti_ActivityKernel10 kernel;
    CUpti_ActivityMemcpy6 copy;
    CUpti_ActivityMemcpyPtoP4 peer;
    CUpti_ActivityMemset4 fill;
    CUpti_ActivityAPI api;
    CUpti_ActivityOverhead3 overhead;
    CUpti_ActivityDevice5 device;
    CUpti_ActivityContext3 context;
    CUpti_ActivityStream stream;
    CUpti_ActivityGraphTrace2 graph;
    CUpti_ActivityUnifiedMemoryCounter3 counter;
    struct sim_green_context green;
};
size_t sim_record_size(CUpti_ActivityKind kind);
/* Takes the times out of a record whose work ends after `time`. */
/* Gives promised times their values, and unfinished work none. */
void sim_settle_times(union sim_record *record, uint64_t now);
void sim_record_call(const struct sim_call *call);
void sim_record_operation(const struct sim_operation *operation);
void sim_record_resource(const struct sim_resource *resource);
void sim_record_overhead(CUpti_ActivityOverheadKind kind, uint64_t start, uint64_t end);
union sim_record sim_overhead_record(CUpti_ActivityOverheadKind kind, uint64_t start, uint64_t end);

/* page_faults.c */
void sim_record_page_fault(uint64_t start, uint64_t end);

/* buffers.c. A record is incomplete until the time `complete`. */
void sim_emit(const union sim_record *record, uint64_t complete);
void sim_drop_record(void);
void sim_use_buffers(CUpti_BuffersCallbackRequestFunc request,
                     CUpti_BuffersCallbackCompleteFunc complete, bool tracers);
void sim_stop_delivering(void);

#endif
