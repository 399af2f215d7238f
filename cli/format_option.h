#ifndef TRACECP_CLI_FORMAT_OPTION_H
#define TRACECP_CLI_FORMAT_OPTION_H

/*
 * The index in `names`, which ends with NULL, of the format that --format asked for, or else of the
 * output file's extension, or else 0. After refusing an unknown format, -1.
 */
int tc_choose_format(const char *const *names, const char *asked, const char *output,
                     const char *command);

#endif
