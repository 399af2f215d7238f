/*
 * Takes the place of the parts of the command that need other libraries, so that the rest can be
 * tested where nothing can be installed. It reads tracecp's own recordings, and writes no HTML.
 */
#include <glob.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "cli/commands.h"
#include "cli/html/html.h"
#include "tracecp/input.h"
#include "tracecp/recording_reader.h"

bool tc_inputs_find(struct tc_inputs *inputs, const char *path, struct tc_error *error)
{
    char pattern[PATH_MAX];
    glob_t found;

    snprintf(pattern, sizeof pattern, "%s/{,*/,*/*/}" TC_RECORDING_FILE, path);
    if (glob(pattern, GLOB_BRACE, NULL, &found) != 0)
        return tc_fail(error, "%s: this build reads only folders of recordings", path);
    inputs->at = reallocarray(inputs->at, inputs->count + found.gl_pathc, sizeof *inputs->at);
    if (!inputs->at)
        abort();
    for (size_t i = 0; i < found.gl_pathc; i++)
        inputs->at[inputs->count++] =
            (struct tc_input){strdup(found.gl_pathv[i]), TC_SOURCE_TRACECP, 0};
    globfree(&found);
    return true;
}

void tc_inputs_free(struct tc_inputs *inputs)
{
    while (inputs->count)
        free(inputs->at[--inputs->count].path);
    free(inputs->at);
    inputs->at = NULL;
}

struct tc_trace *tc_input_load(const struct tc_input *input, struct tc_error *error)
{
    return tc_recording_read(input->path, error);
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
