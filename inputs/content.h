/* What kind of file something is, by its first bytes. */
#ifndef TRACECP_INPUTS_CONTENT_H
#define TRACECP_INPUTS_CONTENT_H

#include "inputs/text.h"

#define TC_HEAD_SIZE 4096

enum tc_content {
    TC_CONTENT_UNKNOWN,
    TC_CONTENT_RECORDING,
    TC_CONTENT_JSON,
    TC_CONTENT_SQLITE,
    TC_CONTENT_ARCHIVE,
    /* These are known only to be refused by name. */
    TC_CONTENT_NSIGHT_REPORT,
    TC_CONTENT_OWN_EXPORT,
    TC_CONTENT_OTHER_ARCHIVE,
    TC_CONTENT_JSON_LINES,
    TC_CONTENT_CSV,
    TC_CONTENT_PROTOBUF
};

/* `head` is decompressed. */
enum tc_content tc_content_of(const char *path, struct tc_text head);

/* What it is and what to do about it; NULL for a kind that is read. */
const char *tc_content_refusal(enum tc_content content, struct tc_text head);

/* Whether the name, less the ending of any compression, ends so. */
bool tc_is_named(const char *path, const char *ending);
/* A PyTorch checkpoint is a zip file too, so in a folder the name decides. */
bool tc_is_named_as_archive(const char *path);

/* Whether a file in a folder that cannot be read was meant as an input. */
bool tc_seems_meant(const char *path, struct tc_text head);
/* Whether it is a table of a profiler's, which is often made from a trace beside it. */
bool tc_seems_profilers_table(struct tc_text head);

#endif
