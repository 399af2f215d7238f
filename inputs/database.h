/* Reads tables whose presence and columns vary. The seam to SQLite. */
#ifndef TRACECP_INPUTS_DATABASE_H
#define TRACECP_INPUTS_DATABASE_H

#include <stdint.h>

#include "common/error.h"
#include "inputs/text.h"

struct tc_database {
    struct sqlite3 *handle;
    const char *path;
    struct tc_error *error;
    int64_t parameter; /* the value of ?1 in every query */
    bool failed;       /* the first failure sets `error`, and later queries do nothing */
};

struct tc_row;
typedef void tc_row_reader(void *context, struct tc_row *row);

/* Opens a database for reading. A compressed one is unpacked to a temporary file. */
bool tc_database_open(struct tc_database *database, const char *path, struct tc_error *error);
void tc_database_close(struct tc_database *database);

bool tc_database_has(struct tc_database *database, const char *table);

/*
 * Reads the rows of "SELECT columns FROM table rest". A missing table has none, and a column
 * marked with a question mark, as in "start, bytes?", is NULL where the table lacks it.
 */
void tc_database_select(struct tc_database *database, const char *columns, const char *table,
                        const char *rest, tc_row_reader *read, void *context);

/* INT64_MIN unless the value is a number. */
int64_t tc_row_integer(struct tc_row *row, int column);
/* Empty for NULL. */
struct tc_text tc_row_text(struct tc_row *row, int column);

#endif
