/*
 * Writes JSON as a stream. It is our own because the preloaded object links libc alone.
 * `key` is NULL inside an array and for the document itself. Check ferror() at the end.
 */
#ifndef TRACECP_COMMON_JSON_WRITER_H
#define TRACECP_COMMON_JSON_WRITER_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct tc_json {
    FILE *out;
    bool is_for_display; /* a page shows it, so writers add short labels */
    int indent_depth;    /* values nested deeper than this share a line */
    int depth;
    bool follows_value;
};

void tc_json_open_object(struct tc_json *json, const char *key);
void tc_json_close_object(struct tc_json *json);
void tc_json_open_array(struct tc_json *json, const char *key);
void tc_json_close_array(struct tc_json *json);

void tc_json_string(struct tc_json *json, const char *key, const char *text); /* NULL is null */
void tc_json_integer(struct tc_json *json, const char *key, int64_t value); /* INT64_MIN is null */
void tc_json_bool(struct tc_json *json, const char *key, bool value);
/* For a number that the caller has formatted, or null. */
void tc_json_raw(struct tc_json *json, const char *key, const char *literal);

#endif
