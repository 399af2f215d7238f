#include "preload/system/settings.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/array.h"
#include "common/quantities.h"

#include "preload/system/system.h"

#define DEFAULT_MAX_SIZE (UINT64_C(2) << 30)
#define DEFAULT_SAMPLE_HZ 1000

static struct tc_settings settings;

/* An empty variable counts as unset. A set-user-id program has none. */
static const char *variable(const char *name)
{
    const char *value = secure_getenv(name);
    return value && *value ? value : NULL;
}

static void refuse(const char *name, const char *expected)
{
    snprintf(settings.fault, sizeof settings.fault, "%s=%.60s is not %s", name, variable(name),
             expected);
}

static void read_text(const char *name, char *text, size_t size)
{
    const char *value = variable(name);
    if (value && strlen(value) >= size)
        snprintf(settings.fault, sizeof settings.fault, "%s is over %zu bytes long", name,
                 size - 1);
    else if (value)
        memcpy(text, value, strlen(value) + 1);
}

static int64_t read_seconds(const char *name)
{
    int64_t nanoseconds = 0;
    if (variable(name) && !tc_parse_seconds(variable(name), &nanoseconds))
        refuse(name, TC_SECONDS_EXPECTED);
    return nanoseconds;
}

static uint64_t read_size(const char *name)
{
    uint64_t bytes = DEFAULT_MAX_SIZE;
    if (variable(name) && !tc_parse_size(variable(name), &bytes))
        refuse(name, TC_SIZE_EXPECTED);
    return bytes;
}

static uint32_t read_rate(const char *name)
{
    uint32_t rate = DEFAULT_SAMPLE_HZ;
    if (variable(name) && !tc_parse_rate(variable(name), &rate))
        refuse(name, TC_RATE_EXPECTED);
    return rate;
}

/* True if the variable is `other`; false if it is unset or `usual`. Anything else is a fault. */
static bool read_choice(const char *name, const char *usual, const char *other)
{
    const char *value = variable(name);
    char expected[40];
    snprintf(expected, sizeof expected, "'%s' or '%s'", other, usual);
    if (value && strcmp(value, usual) != 0 && strcmp(value, other) != 0)
        refuse(name, expected);
    return value && strcmp(value, other) == 0;
}

static void read_output(void)
{
    const char *folder = variable("TRACECP_OUTPUT");
    if (!folder)
        folder = "tracecp-out";
    char *output = settings.output;
    size_t used = 0;
    if (folder[0] != '/' && getcwd(output, sizeof settings.output - 1)) {
        used = strlen(output);
        output[used++] = '/';
    }
    if (strlen(folder) < sizeof settings.output - used)
        memcpy(output + used, folder, strlen(folder) + 1);
    else
        refuse("TRACECP_OUTPUT", "short enough for a path");
}

static void read_capture(void)
{
    const char *capture = variable("TRACECP_CAPTURE");
    settings.by_profiler = capture && strcmp(capture, "profiler") == 0;
    settings.is_manual = capture && strcmp(capture, "manual") == 0;
    if (capture && !settings.by_profiler && !settings.is_manual && strcmp(capture, "all") != 0)
        refuse("TRACECP_CAPTURE", "'profiler', 'manual' or 'all'");
    settings.has_capture_range = settings.by_profiler || settings.is_manual || settings.range[0] ||
                                 settings.delay_ns || settings.duration_ns;
    if ((settings.by_profiler || settings.is_manual) && settings.range[0])
        refuse("TRACECP_CAPTURE", "possible together with TRACECP_RANGE");
    if (settings.is_manual && (settings.delay_ns || settings.duration_ns))
        refuse("TRACECP_CAPTURE", "possible together with TRACECP_DELAY or TRACECP_DURATION");
    settings.keep_ns = read_seconds("TRACECP_KEEP");
    settings.drops_oldest = settings.keep_ns || settings.is_manual;
}

static void read_settings(void)
{
    settings.loaded_ns = tc_now();
    tc_has_own_stderr();
    read_output();
    read_text("TRACECP_CUPTI", settings.cupti, sizeof settings.cupti);
    read_text("TRACECP_LABEL", settings.label, sizeof settings.label);
    read_text("TRACECP_RANGE", settings.range, sizeof settings.range);
    settings.delay_ns = read_seconds("TRACECP_DELAY");
    settings.duration_ns = read_seconds("TRACECP_DURATION");
    settings.max_size = read_size("TRACECP_MAX_SIZE");
    settings.sample_hz = read_rate("TRACECP_SAMPLE_HZ");
    settings.is_sample_hz_chosen = variable("TRACECP_SAMPLE_HZ") != NULL;

    const char *quiet = variable("TRACECP_QUIET");
    settings.quiet = quiet && strcmp(quiet, "0") != 0;

    settings.only_seals = read_choice("TRACECP_ANALYZE", "1", "0");
    settings.whole_graphs = read_choice("TRACECP_GRAPHS", "nodes", "whole");
    settings.chose_call_records = variable("TRACECP_CUPTI_CALL_RECORDS") != NULL;
    settings.call_records = read_choice("TRACECP_CUPTI_CALL_RECORDS", "0", "1");
    read_capture();
}

const struct tc_settings *tc_settings(void)
{
    /* Another library's constructor may call CUDA before ours has run. */
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_settings);
    return &settings;
}

int64_t tc_rank(void)
{
    /* Innermost launcher first: torchrun under srun sets both RANK and SLURM_PROCID. */
    static const char *const names[] = {
        "RANK",     "OMPI_COMM_WORLD_RANK", "MV2_COMM_WORLD_RANK", "PMIX_RANK",
        "PMI_RANK", "PALS_RANKID",          "SLURM_PROCID",        "LOCAL_RANK"};
    for (size_t i = 0; i < TC_LENGTH(names); i++) {
        const char *value = getenv(names[i]);
        size_t digits = value ? strspn(value, "0123456789") : 0;
        if (digits > 0 && digits < 10 && !value[digits])
            return strtol(value, NULL, 10);
    }
    return -1;
}
