/* The members of a zip or tar file. */
#ifndef TRACECP_INPUTS_ARCHIVE_H
#define TRACECP_INPUTS_ARCHIVE_H

#include "common/array.h"
#include "common/error.h"

/* Each is named as if the archive were a folder: "run.zip/rank0.json". See unpacked.h. */
struct tc_members {
    TC_ARRAY(char *) paths;
};

/* Unpacks those that may be inputs, in order of name. After a failure it has those before it. */
bool tc_archive_unpack(const char *path, struct tc_members *members, struct tc_error *error);
void tc_members_free(struct tc_members *members);

#endif
