#include "preload/cupti/explain.h"

#include <stdio.h>
#include <string.h>

#include "common/array.h"
#include "common/cupti/defects.h"
#include "preload/cupti/activity.h"
#include "preload/recorder/file.h"
#include "preload/recorder/recorder.h"
#include "preload/system/loaded.h"

enum {
    MOST_MESSAGES = 8
};

struct tc_explanation tc_describe_result(const struct tc_cupti_library *library, int result)
{
    struct tc_explanation described;
    const char *name = NULL, *cause = tc_cupti_error_cause(result);
    library->call.GetResultString(result, &name);
    snprintf(described.text, sizeof described.text, "%.80s (%d%s%.120s)", name ? name : "an error",
             result, cause ? ": " : "", cause ? cause : "");
    return described;
}

struct tc_explanation tc_describe_notification(const struct tc_cupti_library *library, uint32_t id,
                                               const struct tc_cupti_notification *notification)
{
    struct tc_explanation described;
    snprintf(described.text, sizeof described.text, "CUPTI reported %s, %.220s%s%.300s",
             id == TC_CUPTI_CBID_STATE_FATAL_ERROR ? "a fatal error"
             : id == TC_CUPTI_CBID_STATE_ERROR     ? "an error"
                                                   : "a warning",
             tc_describe_result(library, notification->result).text,
             notification->message ? ": " : "", notification->message ? notification->message : "");
    return described;
}

struct tc_explanation tc_describe_silence(const struct tc_cupti_library *library)
{
    struct tc_explanation described = {"CUPTI's records stopped coming. Either " TC_ANOTHER_CLIENT
                                       ", or the program used legacy dynamic parallelism"};
    if (!tc_activity_has_seen_kernel())
        snprintf(
            described.text, sizeof described.text,
            "CUPTI (version %u, %.200s) recorded no kernel on %s. It may be older than the GPU, "
            "or another profiler may have taken it over; `tracecp doctor` tells which",
            library->version, library->path, tc_activity_device_name());
    return described;
}

void tc_explain_host_only(const char *reason)
{
    struct tc_recording_header *header = tc_file_header();
    if (!header)
        return;
    int64_t since_ms =
        TC_MAX(TC_LOAD(header->device_until_ns) - header->start_ns, 0) / TC_MILLISECOND;
    tc_record_notice(TC_NOTICE_DEVICE_ACTIVITY_ENDED,
                     "From %lld.%03lld s after the first CUDA call, this report is host-only: %s.",
                     (long long)(since_ms / 1000), (long long)(since_ms % 1000), reason);
}

void tc_pass_on_message(uint32_t id, const char *message)
{
    static int passed_on;
    if (TC_LOAD(passed_on) >= MOST_MESSAGES || TC_ADD(passed_on, 1) > MOST_MESSAGES)
        return;
    if (tc_file_header())
        tc_record_notice(id == TC_CUPTI_CBID_STATE_ERROR ? TC_NOTICE_CUPTI_ERROR
                                                         : TC_NOTICE_CUPTI_WARNING,
                         "%s.", message);
    else
        tc_say("%s", message);
}

void tc_explain_substitution(const struct tc_cupti_library *library)
{
    struct tc_substitution found;
    char sentence[1200];
    if (!tc_find_substitution(library->path, &found))
        return;
    snprintf(sentence, sizeof sentence,
             "%.200s got the CUPTI that tracecp had loaded, %.300s, in place of its own. To give "
             "both its copy, set TRACECP_CUPTI=%.400s",
             basename(found.user), library->path, found.own_copy);
    tc_say("%s", sentence);
    tc_record_notice(TC_NOTICE_CUPTI_SUBSTITUTED, "%s", sentence);
}
