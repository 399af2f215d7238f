/* JSON as a stream of tokens, with our limits and errors that give the byte. The seam to yajl. */
#ifndef TRACECP_INPUTS_JSON_STREAM_H
#define TRACECP_INPUTS_JSON_STREAM_H

#include <stdint.h>

#include "common/error.h"
#include "inputs/text.h"

#define TC_JSON_MAX_DEPTH 64
#define TC_JSON_MAX_TOKEN_MIB 4

enum tc_token_kind {
    TC_TOKEN_OBJECT,
    TC_TOKEN_ARRAY,
    TC_TOKEN_END, /* of either */
    TC_TOKEN_KEY,
    TC_TOKEN_STRING,
    TC_TOKEN_NUMBER,
    TC_TOKEN_BOOLEAN,
    TC_TOKEN_NULL
};

struct tc_token {
    enum tc_token_kind kind;
    struct tc_text text; /* of a key, string or number; valid during the callback */
    int depth;           /* containers around it; the document's own brackets are at 0 */
    uint64_t end;        /* the offset of the byte after it */
};

struct tc_json_stream {
    /* The caller sets these four and zeroes the rest. Returning false from `take` stops. */
    const char *path;
    struct tc_error *error;
    bool (*take)(void *context, const struct tc_token *token);
    void *context;

    struct yajl_handle_t *parser;
    uint64_t offset, token_end;
    int depth;
};

/* False on an error, which is set unless `take` stopped the stream. */
bool tc_json_stream_feed(struct tc_json_stream *stream, const char *bytes, size_t length);
/* Feeds text that stands for the next `replaced` bytes of the file. */
bool tc_json_stream_substitute(struct tc_json_stream *stream, const char *text, size_t replaced);
/* Accounts for whole array elements that were read some other way. */
void tc_json_stream_skip(struct tc_json_stream *stream, size_t length);
/* Fails, with the offset, if the document is not whole. */
bool tc_json_stream_finish(struct tc_json_stream *stream);
void tc_json_stream_free(struct tc_json_stream *stream);

/* All of the above for the file at `path`, plain or gzipped. */
bool tc_json_stream_read_file(struct tc_json_stream *stream);

#endif
