#include "common/json_writer.h"

#include <inttypes.h>

#include "common/escape.h"

static void start_value(struct tc_json *json, const char *key)
{
    if (json->follows_value)
        fputc(',', json->out);
    if (json->depth > 0 && json->depth <= json->indent_depth)
        fprintf(json->out, "\n%*s", 2 * json->depth, "");
    else if (json->follows_value && json->indent_depth > 0)
        fputc(' ', json->out);
    if (key) {
        tc_put_json_string(json->out, key);
        fputs(json->indent_depth > 0 ? ": " : ":", json->out);
    }
    json->follows_value = true;
}

static void open_container(struct tc_json *json, const char *key, char bracket)
{
    start_value(json, key);
    fputc(bracket, json->out);
    json->depth++;
    json->follows_value = false;
}

static void close_container(struct tc_json *json, char bracket)
{
    if (json->follows_value && json->depth <= json->indent_depth)
        fprintf(json->out, "\n%*s", 2 * (json->depth - 1), "");
    fputc(bracket, json->out);
    json->follows_value = true;
    if (--json->depth == 0)
        fputc('\n', json->out);
}

void tc_json_open_object(struct tc_json *json, const char *key)
{
    open_container(json, key, '{');
}

void tc_json_close_object(struct tc_json *json)
{
    close_container(json, '}');
}

void tc_json_open_array(struct tc_json *json, const char *key)
{
    open_container(json, key, '[');
}

void tc_json_close_array(struct tc_json *json)
{
    close_container(json, ']');
}

void tc_json_string(struct tc_json *json, const char *key, const char *text)
{
    start_value(json, key);
    tc_put_json_string(json->out, text);
}

void tc_json_integer(struct tc_json *json, const char *key, int64_t value)
{
    start_value(json, key);
    if (value == INT64_MIN)
        fputs("null", json->out);
    else
        fprintf(json->out, "%" PRId64, value);
}

void tc_json_bool(struct tc_json *json, const char *key, bool value)
{
    tc_json_raw(json, key, value ? "true" : "false");
}

void tc_json_raw(struct tc_json *json, const char *key, const char *literal)
{
    start_value(json, key);
    fputs(literal, json->out);
}
