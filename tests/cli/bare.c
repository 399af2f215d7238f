/*
 * Takes the place of the parts of the command that need other libraries, so that the rest can be
 * tested where nothing can be installed. It reads tracecp's own recordings, and writes no HTML.
 */
#include <glob.h>
#include <limits.h>
#include <stdlib.h>

#include "cli/commands.h"
#include "cli/html/html.h"
#include "inputs/catalog.h"
#include "tracecp/parts.h"
#include "tracecp/recording_reader.h"

bool tc_catalog_search(struct tc_catalog *catalog, const char *path, struct tc_error *error)
{
    char pattern[PATH_MAX];
    glob_t found;

    snprintf(pattern, sizeof pattern, "%s/{,*/,*/*/}" TC_RECORDING_FILE, path);
    if (glob(pattern, GLOB_BRACE, NULL, &found) != 0)
        return tc_fail(error, "%s: this build reads only folders of recordings", path);
    for (size_t i = 0; i < found.gl_pathc; i++)
        if (!tc_catalog_append(catalog, (struct tc_input){found.gl_pathv[i], TC_SOURCE_TRACECP, 0},
                               (struct tc_input_facts){.rank = -1}))
            abort();
    globfree(&found);
    return true;
}

struct tc_trace *tc_catalog_survey(struct tc_catalog *catalog, size_t index, struct tc_error *error)
{
    return tc_input_load(&catalog->at[index], error);
}

struct tc_trace *tc_input_load(const struct tc_input *input, struct tc_error *error)
{
    return tc_recording_read(input->path, error);
}

struct tc_events *tc_catalog_open(struct tc_catalog *catalog, size_t index, struct tc_error *error)
{
    return tc_input_open(&catalog->at[index], error);
}

struct tc_events *tc_input_open(const struct tc_input *input, struct tc_error *error)
{
    return tc_events_of_recording(tc_recording_open(input->path, error), error);
}

bool tc_job_write_html(const struct tc_job *job, const struct tc_options *options, FILE *out,
                       struct tc_error *error)
{
    (void)job, (void)options, (void)out;
    return tc_fail(error, "this build writes no HTML");
}

int tc_command_path(int argc, char **argv)
{
    (void)argc, (void)argv;
    return tc_refuse("this build reads no event lists");
}
