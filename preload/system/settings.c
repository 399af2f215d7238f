#include "preload/system/settings.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/quantities.h"
#include "preload/recorder/recorder.h"
#include "preload/system/system.h"

#define DEFAULT_MAX_SIZE (UINT64_C(2) << 30)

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

static void read_settings(void)
{
    settings.loaded_ns = tc_now();
    read_output();
    read_text("TRACECP_CUPTI", settings.cupti, sizeof settings.cupti);
    read_text("TRACECP_LABEL", settings.label, sizeof settings.label);
    read_text("TRACECP_RANGE", settings.range, sizeof settings.range);
    settings.delay_ns = read_seconds("TRACECP_DELAY");
    settings.duration_ns = read_seconds("TRACECP_DURATION");
    settings.max_size = read_size("TRACECP_MAX_SIZE");

    const char *quiet = variable("TRACECP_QUIET");
    settings.quiet = quiet && strcmp(quiet, "0") != 0;

    const char *capture = variable("TRACECP_CAPTURE");
    settings.by_profiler = capture && strcmp(capture, "profiler") == 0;
    if (capture && !settings.by_profiler && strcmp(capture, "all") != 0)
        refuse("TRACECP_CAPTURE", "'profiler' or 'all'");
    if (settings.by_profiler && settings.range[0])
        refuse("TRACECP_CAPTURE", "possible together with TRACECP_RANGE");
}

const struct tc_settings *tc_settings(void)
{
    /* Another library's constructor may call CUDA before ours has run. */
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_settings);
    return &settings;
}
