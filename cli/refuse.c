#include <stdarg.h>
#include <stdio.h>

#include "cli/commands.h"
#include "common/escape.h"

int tc_refuse(const char *format, ...)
{
    char message[2048];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    fputs("tracecp: ", stderr);
    tc_put_terminal_text(stderr, message);
    fputc('\n', stderr);
    return TC_EXIT_BAD_INPUT;
}
