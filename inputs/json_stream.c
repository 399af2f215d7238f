#include "inputs/json_stream.h"

#include <inttypes.h>
#include <yajl/yajl_parse.h>

#include "common/array.h"
#include "inputs/source.h"

#define MAX_TOKEN ((uint64_t)TC_JSON_MAX_TOKEN_MIB << 20)
#define MAX_EXCERPT 16
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static bool refuse_long_token(struct tc_json_stream *stream)
{
    return tc_fail(stream->error,
                   "%s: the string or other token after byte %" PRIu64
                   " is longer than the limit of %d MiB",
                   stream->path, stream->token_end, TC_JSON_MAX_TOKEN_MIB);
}

static int emit(struct tc_json_stream *stream, enum tc_token_kind kind, const void *text,
                size_t length)
{
    if (length > MAX_TOKEN)
        return refuse_long_token(stream);
    stream->token_end = stream->offset + yajl_get_bytes_consumed(stream->parser);
    struct tc_token token = {kind, {text, length}, stream->depth, stream->token_end};
    return stream->take(stream->context, &token);
}

static int open_container(struct tc_json_stream *stream, enum tc_token_kind kind)
{
    if (!emit(stream, kind, "", 0))
        return false;
    return ++stream->depth <= TC_JSON_MAX_DEPTH ||
           tc_fail(stream->error, "%s: nested deeper than the limit of %d levels at byte %" PRIu64,
                   stream->path, TC_JSON_MAX_DEPTH, stream->token_end - 1);
}

static int on_object(void *stream)
{
    return open_container(stream, TC_TOKEN_OBJECT);
}

static int on_array(void *stream)
{
    return open_container(stream, TC_TOKEN_ARRAY);
}

static int on_end(void *context)
{
    struct tc_json_stream *stream = context;

    stream->depth--;
    return emit(stream, TC_TOKEN_END, "", 0);
}

static int on_key(void *stream, const unsigned char *text, size_t length)
{
    return emit(stream, TC_TOKEN_KEY, text, length);
}

static int on_string(void *stream, const unsigned char *text, size_t length)
{
    return emit(stream, TC_TOKEN_STRING, text, length);
}

static int on_number(void *stream, const char *text, size_t length)
{
    return emit(stream, TC_TOKEN_NUMBER, text, length);
}

static int on_boolean(void *stream, int value)
{
    (void)value;
    return emit(stream, TC_TOKEN_BOOLEAN, "", 0);
}

static int on_null(void *stream)
{
    return emit(stream, TC_TOKEN_NULL, "", 0);
}

static const yajl_callbacks callbacks = {
    .yajl_null = on_null,
    .yajl_boolean = on_boolean,
    .yajl_number = on_number,
    .yajl_string = on_string,
    .yajl_start_map = on_object,
    .yajl_map_key = on_key,
    .yajl_end_map = on_end,
    .yajl_start_array = on_array,
    .yajl_end_array = on_end,
};

static bool start(struct tc_json_stream *stream, struct tc_text *first)
{
    if (first->length >= 2 &&
        (tc_text_starts(*first, "\xff\xfe") || tc_text_starts(*first, "\xfe\xff") ||
         !first->at[0] != !first->at[1]))
        return tc_fail(stream->error,
                       "%s: the text is UTF-16, and JSON must be UTF-8; convert it with "
                       "'iconv -f UTF-16 -t UTF-8'",
                       stream->path);
    if (tc_text_starts(*first, BYTE_ORDER_MARK)) {
        stream->offset = stream->token_end = strlen(BYTE_ORDER_MARK);
        first->at += stream->offset;
        first->length -= stream->offset;
    }
    stream->parser = yajl_alloc(&callbacks, NULL, stream);
    if (!stream->parser)
        return tc_fail(stream->error, "%s: out of memory", stream->path);
    /* Profilers copy names as they find them, in any encoding. The reports escape them. */
    yajl_config(stream->parser, yajl_dont_validate_strings, 1);
    return true;
}

static size_t skip_space(struct tc_text piece, size_t at)
{
    while (at < piece.length && tc_is_json_space(piece.at[at]))
        at++;
    return at;
}

/* yajl stops somewhere in a misplaced token. It starts after the last good one and a separator. */
static size_t misplaced_token(const struct tc_json_stream *stream, struct tc_text piece,
                              size_t consumed)
{
    if (stream->token_end < stream->offset)
        return consumed - (consumed > 0);
    size_t at = skip_space(piece, stream->token_end - stream->offset);
    if (at + 1 < consumed && (piece.at[at] == ',' || piece.at[at] == ':'))
        at = skip_space(piece, at + 1);
    return at;
}

static int excerpt_length(struct tc_text piece, size_t start)
{
    size_t end = start;

    while (end < piece.length && end - start < MAX_EXCERPT &&
           (end == start || !strchr("\r\n", piece.at[end])))
        end++;
    return (int)(end - start);
}

static bool refuse_syntax(struct tc_json_stream *stream, struct tc_text piece)
{
    size_t at = yajl_get_bytes_consumed(stream->parser);
    unsigned char *message = yajl_get_error(stream->parser, 0, NULL, 0);
    const char *cause = message ? (const char *)message : "";
    const char *colon = strstr(cause, ": ");

    if (strncmp(cause, "parse", strlen("parse")) == 0)
        at = misplaced_token(stream, piece, at);
    else if (at > 0 && strstr(cause, "invalid char in"))
        at--;
    cause = colon ? colon + 2 : cause;
    size_t length = strcspn(cause, "\n");
    length -= length > 0 && cause[length - 1] == '.';
    at = TC_MIN(at, piece.length);
    tc_fail(stream->error, "%s: not valid JSON at byte %" PRIu64 " ('%.*s'): %.*s", stream->path,
            stream->offset + at, excerpt_length(piece, at), piece.at + at, (int)length, cause);
    if (message)
        yajl_free_error(stream->parser, message);
    return false;
}

bool tc_json_stream_feed(struct tc_json_stream *stream, const char *bytes, size_t length)
{
    struct tc_text piece = {bytes, length};

    if (!stream->parser && !start(stream, &piece))
        return false;
    yajl_status status = yajl_parse(stream->parser, (const unsigned char *)piece.at, piece.length);
    if (status != yajl_status_ok)
        return status == yajl_status_error && refuse_syntax(stream, piece);
    stream->offset += piece.length;
    /* Stops yajl from gathering an endless token. The slack is for quotes and indentation. */
    return stream->offset - stream->token_end <= MAX_TOKEN + 4096 || refuse_long_token(stream);
}

bool tc_json_stream_substitute(struct tc_json_stream *stream, const char *text, size_t replaced)
{
    uint64_t end = stream->offset + replaced;
    bool ok = tc_json_stream_feed(stream, text, strlen(text));

    stream->offset = end;
    stream->token_end = TC_MIN(stream->token_end, end);
    return ok;
}

void tc_json_stream_skip(struct tc_json_stream *stream, size_t length)
{
    stream->offset += length;
    stream->token_end = stream->offset;
}

bool tc_json_stream_finish(struct tc_json_stream *stream)
{
    if (stream->offset == 0)
        return tc_fail(stream->error, "%s: the file is empty", stream->path);
    /* Every document that we read is an object or an array, so its last token closes it. */
    if (stream->depth > 0)
        return tc_fail(stream->error, "%s: the JSON is cut short at byte %" PRIu64, stream->path,
                       stream->offset);
    return yajl_complete_parse(stream->parser) == yajl_status_ok ||
           tc_fail(stream->error, "%s: not valid JSON at byte %" PRIu64 ": the text ends too soon",
                   stream->path, stream->offset);
}

void tc_json_stream_free(struct tc_json_stream *stream)
{
    if (stream->parser)
        yajl_free(stream->parser);
    stream->parser = NULL;
}

bool tc_json_stream_read_file(struct tc_json_stream *stream)
{
    struct tc_byte_source *source = tc_source_open(stream->path, stream->error);
    char buffer[1 << 15];
    size_t length = sizeof buffer;
    bool ok = source != NULL;

    while (ok && length == sizeof buffer)
        ok = tc_source_read(source, buffer, sizeof buffer, &length, stream->error) &&
             tc_json_stream_feed(stream, buffer, length);
    ok = ok && tc_json_stream_finish(stream);
    tc_source_close(source);
    tc_json_stream_free(stream);
    return ok;
}
