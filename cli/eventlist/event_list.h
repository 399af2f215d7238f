/* A plain list of events and their dependencies, and its critical path. */
#ifndef TRACECP_EVENTLIST_EVENT_LIST_H
#define TRACECP_EVENTLIST_EVENT_LIST_H

#include <stdio.h>

#include "common/error.h"
#include "common/interner.h"
#include "inputs/decimal.h"

/* Times are milliseconds times 10^21, which holds what a program prints of any usual double. */
#define TC_MS_PLACES 21

struct tc_ms_text {
    char text[48];
};

/* With at least one decimal place, and no other zero at the end. */
struct tc_ms_text tc_ms_text(tc_wide time);

struct tc_listed_event {
    tc_wide start, end, ready, wait, completion;
    uint32_t id, resource;                         /* names */
    uint32_t first_predecessor, predecessor_count; /* in the list's `predecessors` */
    uint32_t binding;                              /* the event that made it ready */
};

/* Between events, by index. */
struct tc_listed_edge {
    uint32_t from, to;
    bool by_resource_only;
};

struct tc_event_list {
    const char *path;
    struct tc_interner names;
    TC_ARRAY(struct tc_listed_event) events;
    TC_ARRAY(uint32_t) predecessors; /* names */
    uint32_t rounded_times;

    TC_ARRAY(struct tc_listed_edge) edges;
    TC_ARRAY(uint32_t) critical_path;
    tc_wide length;
};

static inline const char *tc_listed_name(const struct tc_event_list *list, uint32_t name)
{
    return list->names.items.at[name].bytes;
}

static inline const char *tc_listed_id(const struct tc_event_list *list, uint32_t event)
{
    return tc_listed_name(list, list->events.at[event].id);
}

/* Free the list whether these succeed or not. */
bool tc_event_list_read(struct tc_event_list *list, const char *path, struct tc_error *error);
bool tc_event_list_solve(struct tc_event_list *list, struct tc_error *error);
void tc_event_list_free(struct tc_event_list *list);

void tc_event_list_write_text(const struct tc_event_list *list, FILE *out);
void tc_event_list_write_json(const struct tc_event_list *list, FILE *out);

#endif
