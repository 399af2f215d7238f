/* The recorded calls of calls.def, a row for each form. */
#ifndef TRACECP_PRELOAD_CALLS_TABLE_H
#define TRACECP_PRELOAD_CALLS_TABLE_H

#include <stdbool.h>
#include <stdint.h>

#include "tracecp/calls.h"

/* Expands a macro of (way, symbol, role, id, suffix, own_id, per_thread, kinds...) for each form.
 */
#define TC_FORMS(each, way, symbol, role, id, form, form_id, ...) \
    each(way, symbol, role, id, , id, 0, __VA_ARGS__)             \
        TC_FORM_##form(each(way, symbol, role, id, _##form, form_id, 1, __VA_ARGS__))
#define TC_FORM_none(...)
#define TC_FORM_ptsz(...) __VA_ARGS__
#define TC_FORM_ptds(...) __VA_ARGS__

enum tc_row_number {
#define TC_ROW_NUMBER(way, symbol, role, id, suffix, ...) TC_ROW_##symbol##suffix##_##id,
#define TC_CALL(...) TC_FORMS(TC_ROW_NUMBER, __VA_ARGS__)
#include "tracecp/calls.def"
    TC_ROW_COUNT
};

enum tc_way {
    TC_WAY_RUNTIME,
    TC_WAY_WRAPPER,
    TC_WAY_CALLBACK,
    TC_WAY_DRIVER
};

struct tc_arguments;

struct tc_row {
    const char *symbol;
    void (*read)(void *parameters, struct tc_arguments *arguments);
    uint16_t number; /* in tc_rows, and in the recording */
    uint16_t callback_id;
    uint8_t way;   /* enum tc_way */
    uint8_t role;  /* enum tc_role */
    uint8_t flags; /* that each of its records has */
};

extern const struct tc_row tc_rows[TC_ROW_COUNT];

void tc_record_call_names(void);

#endif
