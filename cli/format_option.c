#include "cli/format_option.h"

#include <string.h>

#include "cli/commands.h"

int tc_choose_format(const char *const *names, const char *asked, const char *output,
                     const char *command)
{
    const char *extension = output ? strrchr(output, '.') : NULL;
    const char *name = asked ? asked : extension ? extension + 1 : "";

    for (int i = 0; names[i]; i++)
        if (strcmp(name, names[i]) == 0)
            return i;
    if (!asked)
        return 0;
    tc_refuse("unknown format '%s'; see 'tracecp %s --help'", asked, command);
    return -1;
}
