/* The report's life, and the names of its kinds. */
#include "tracecp/report.h"

#include <stdlib.h>

#include "common/format.h"
#include "common/pool.h"

void tc_report_free(struct tc_report *report)
{
    if (!report)
        return;
    struct tc_pool *pool = report->pool;
    tc_pool_clear(pool);
    free(pool);
}

void tc_report_notice(struct tc_report *report, enum tc_notice_code code, int64_t count,
                      const char *text)
{
    if (count > 0)
        TC_APPEND(report->pool, report->notices, (struct tc_notice){code, count, text});
}

void tc_report_tally(struct tc_report *report, enum tc_notice_code code, int64_t count,
                     const char *what)
{
    tc_report_notice(report, code, count,
                     tc_pool_format(report->pool, "%s: %s.", what, tc_count(count).text));
}

int64_t tc_report_net_ns(const struct tc_report *report)
{
    return report->window_ns - report->by_category[TC_CATEGORY_STARTUP] -
           report->by_category[TC_CATEGORY_OVERHEAD] - report->by_category[TC_CATEGORY_IDLE];
}

const char *tc_source_name(enum tc_source source)
{
    static const char *const names[] = {"tracecp", "kineto", "nsys"};

    return names[source];
}

const char *tc_evidence_name(enum tc_evidence evidence)
{
    static const char *const names[] = {"gpu", "simulated", "unknown-device", "host-only"};

    return names[evidence];
}

const char *tc_category_name(enum tc_category category)
{
    static const char *const names[TC_CATEGORY_COUNT] = {
        "host",   "api",        "launch_latency", "kernel",  "communication", "memcpy",
        "memset", "device_gap", "sync_latency",   "startup", "overhead",      "host"};

    return names[category];
}

const char *tc_finding_kind_name(enum tc_finding_kind kind)
{
    static const char *const names[TC_FINDING_KIND_COUNT] = {"scalar_readback", "blocking_copy",
                                                             "pageable_copy",   "explicit_sync",
                                                             "implicit_sync",   "polling"};

    return names[kind];
}

const char *tc_direction_name(enum tc_direction direction)
{
    static const char *const names[] = {NULL, "host_to_device", "device_to_host",
                                        "device_to_device", "host_to_host"};

    return names[direction];
}

const char *tc_activity_name(enum tc_activity activity)
{
    static const char *const names[TC_ACTIVITY_COUNT] = {
        "unknown",   "computing", "sleeping",    "io",        "lock",      "gil",  "gc",
        "preempted", "io",        "data_loader", "importing", "compiling", "peers"};

    return names[activity];
}

const char *tc_phase_name(enum tc_phase phase)
{
    static const char *const names[TC_PHASE_COUNT] = {"other", "data", "forward", "backward",
                                                      "optimizer"};

    return names[phase];
}

const char *tc_bound_name(enum tc_bound bound)
{
    static const char *const names[] = {NULL,        "gpu",   "copies",   "communication",
                                        "host_code", "syncs", "launches", "imbalance"};

    return names[bound];
}

const char *tc_bound_label(enum tc_bound bound)
{
    static const char *const labels[] = {NULL,
                                         "the GPU",
                                         "copies",
                                         "communication",
                                         "host code",
                                         "syncs",
                                         "the host's launches",
                                         "imbalance"};

    return labels[bound];
}
