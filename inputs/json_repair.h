/*
 * Mends the invalid JSON that PyTorch writes: it copies paths and names into strings unescaped,
 * leaves out empty values, and prints a rate over no time as inf or nan. One such flaw should not
 * cost a whole trace.
 */
#ifndef TRACECP_INPUTS_JSON_REPAIR_H
#define TRACECP_INPUTS_JSON_REPAIR_H

#include "inputs/json_stream.h"

enum tc_flaw {
    TC_FLAW_BACKSLASH,
    TC_FLAW_CONTROL_BYTE,
    TC_FLAW_ENCODING,
    TC_FLAW_NO_VALUE
};

/* Carried from one piece of a text to the next. Zeroed at its start. */
struct tc_json_repair {
    bool in_string, after_backslash, after_colon;
    bool is_judged, is_raw; /* whether this string's backslashes are its own, as in a path */
    bool is_counted;
    int continuation_bytes; /* that the current character still needs */

    uint64_t count; /* of flawed strings and missing values */
    uint64_t first_offset;
    enum tc_flaw first_flaw;
};

/* As tc_json_stream_feed(). It may write in the piece; offsets stay those of the file. */
bool tc_json_repair_feed(struct tc_json_repair *repair, struct tc_json_stream *stream, char *piece,
                         size_t length);

const char *tc_flaw_name(enum tc_flaw flaw);

#endif
