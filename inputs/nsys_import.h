/* Shared by nsys.c, which reads the CUDA tables, and the files that read the others. */
#ifndef TRACECP_INPUTS_NSYS_IMPORT_H
#define TRACECP_INPUTS_NSYS_IMPORT_H

#include "inputs/builder.h"
#include "inputs/database.h"

/* A global id ends in 24 bits of process and 24 of thread. A query's ?1 is all but the thread. */
#define TC_NSYS_ID_MASK 0xffffff
#define TC_NSYS_BY_THREAD "WHERE globalTid >> 24 = ?1"
#define TC_NSYS_BY_PROCESS "WHERE globalPid >> 24 = ?1"

struct tc_nsys {
    struct tc_builder builder;
    struct tc_database database;
    struct tc_map texts;   /* by id in StringIds */
    struct tc_map devices; /* by context */
    struct tc_map stacks;  /* by id of call chain */
    struct tc_map events;  /* the latest record of each, as an index into the builder's syncs */
};

void tc_nsys_select(struct tc_nsys *nsys, const char *columns, const char *table, const char *rest,
                    tc_row_reader *read);

/* The interned text whose id is in that column; TC_NONE if there is none. */
uint32_t tc_nsys_text(struct tc_nsys *nsys, struct tc_row *row, int column);

/* From a row that starts with the columns "start, end". */
bool tc_nsys_times(struct tc_row *row, int64_t *start_ns, int64_t *end_ns);

/* From a row that starts with the columns "id, symbol, module, unresolved, originalIP". */
struct tc_frame tc_nsys_frame(struct tc_nsys *nsys, struct tc_row *row);

/* For the threads in that map from their ids. */
void tc_nsys_read_samples(struct tc_nsys *nsys, const struct tc_map *threads);

/* Before the calls, and after all CUDA tables. */
void tc_nsys_read_stacks(struct tc_nsys *nsys);
void tc_nsys_read_context(struct tc_nsys *nsys);

#endif
