#ifndef TRACECP_HTML_FLAME_H
#define TRACECP_HTML_FLAME_H

#include "cli/pictures/flame.h"
#include "common/json_writer.h"

/* Writes the field "flame", which page/flame.js and page/lines.js read. */
void tc_write_flame(struct tc_json *json, const struct tc_flame *flame);

#endif
