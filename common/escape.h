/* Users' text stays text: every output writes names and paths through one of these. */
#ifndef TRACECP_COMMON_ESCAPE_H
#define TRACECP_COMMON_ESCAPE_H

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

/* The length of the valid UTF-8 character at `text`, or 0 if there is none. */
size_t tc_utf8_decode(const char *text, uint32_t *code_point);

/* Writes control characters and invalid bytes as \xNN. */
void tc_put_terminal_text(FILE *out, const char *text);

/* A quoted string that is also safe inside an HTML script; invalid bytes read \xNN; NULL is null.
 */
void tc_put_json_string(FILE *out, const char *text);

#endif
