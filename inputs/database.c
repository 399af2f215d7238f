#include "inputs/database.h"

#include <errno.h>
#include <limits.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "inputs/json_stream.h"
#include "inputs/source.h"
#include "inputs/unpacked.h"

struct tc_row {
    sqlite3_stmt *statement;
};

static bool fail(struct tc_database *database)
{
    if (!database->failed)
        tc_fail(database->error, "%s: cannot read the database: %s", database->path,
                sqlite3_errmsg(database->handle));
    database->failed = true;
    return false;
}

static bool open_file(struct tc_database *database, const char *file)
{
    /* The prefix keeps a name such as "file:x" or ":memory:" a plain file's. */
    char *name = sqlite3_mprintf("%s%s", file[0] == '/' ? "" : "./", file);
    int status = name ? sqlite3_open_v2(name, &database->handle,
                                        SQLITE_OPEN_READONLY | SQLITE_OPEN_NOMUTEX, NULL)
                      : SQLITE_NOMEM;

    sqlite3_free(name);
    if (status != SQLITE_OK)
        return fail(database);
    /* The file is someone else's: run none of the SQL in it. */
    sqlite3_db_config(database->handle, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
    sqlite3_db_config(database->handle, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
    sqlite3_limit(database->handle, SQLITE_LIMIT_LENGTH, TC_JSON_MAX_TOKEN_MIB << 20);
    return sqlite3_exec(database->handle, "SELECT count(*) FROM sqlite_master", NULL, NULL, NULL) ==
               SQLITE_OK ||
           fail(database);
}

static bool refuse_unpacking(const struct tc_database *database, const char *folder)
{
    return tc_fail(database->error,
                   "%s: cannot unpack it into %s: %s; set TMPDIR or unpack it yourself",
                   database->path, folder, strerror(errno));
}

static bool open_copy(struct tc_database *database, struct tc_byte_source *source)
{
    const char *folder = tc_temporary_folder();
    char name[PATH_MAX];

    snprintf(name, sizeof name, "%s/tracecp-XXXXXX", folder);
    int descriptor = mkstemp(name);
    if (descriptor < 0)
        return refuse_unpacking(database, folder);
    bool ok = tc_source_copy(source, descriptor, database->error);
    close(descriptor);
    ok = ok && open_file(database, name);
    unlink(name);
    return ok;
}

bool tc_database_open(struct tc_database *database, const char *path, struct tc_error *error)
{
    struct tc_byte_source *source = tc_source_open(path, error);

    *database = (struct tc_database){.path = path, .error = error};
    if (!source)
        return false;
    /* SQLite cannot open a file that has no name, as an archive's member has. */
    bool is_in_place = !tc_source_is_compressed(source) && tc_file_behind(path) == path;
    bool ok = is_in_place ? open_file(database, path) : open_copy(database, source);
    tc_source_close(source);
    if (!ok)
        tc_database_close(database);
    return ok;
}

void tc_database_close(struct tc_database *database)
{
    sqlite3_close(database->handle);
    database->handle = NULL;
}

static bool has_column(struct tc_database *database, const char *table, const char *column)
{
    return sqlite3_table_column_metadata(database->handle, NULL, table, column, NULL, NULL, NULL,
                                         NULL, NULL) == SQLITE_OK;
}

bool tc_database_has(struct tc_database *database, const char *table)
{
    return has_column(database, table, NULL);
}

static char *compose(struct tc_database *database, const char *columns, const char *table,
                     const char *rest)
{
    sqlite3_str *query = sqlite3_str_new(database->handle);

    for (const char *lead = "SELECT"; *columns; lead = ",") {
        char column[64];
        size_t length = strcspn(columns, ",?");

        snprintf(column, sizeof column, "%.*s", (int)length, columns);
        bool absent = columns[length] == '?' && !has_column(database, table, column);
        sqlite3_str_appendf(query, "%s %s%s", lead, absent ? "NULL AS " : "", column);
        columns += length + strspn(columns + length, "?, ");
    }
    sqlite3_str_appendf(query, " FROM %s %s", table, rest);
    return sqlite3_str_finish(query);
}

void tc_database_select(struct tc_database *database, const char *columns, const char *table,
                        const char *rest, tc_row_reader *read, void *context)
{
    struct tc_row row = {NULL};

    if (database->failed || !tc_database_has(database, table))
        return;
    char *query = compose(database, columns, table, rest);
    int status = query ? sqlite3_prepare_v2(database->handle, query, -1, &row.statement, NULL)
                       : SQLITE_NOMEM;
    if (status == SQLITE_OK) {
        if (sqlite3_bind_parameter_count(row.statement))
            sqlite3_bind_int64(row.statement, 1, database->parameter);
        while ((status = sqlite3_step(row.statement)) == SQLITE_ROW)
            read(context, &row);
    }
    if (status != SQLITE_DONE)
        fail(database);
    sqlite3_finalize(row.statement);
    sqlite3_free(query);
}

int64_t tc_row_integer(struct tc_row *row, int column)
{
    int type = sqlite3_column_type(row->statement, column);

    return type == SQLITE_INTEGER || type == SQLITE_FLOAT
               ? sqlite3_column_int64(row->statement, column)
               : INT64_MIN;
}

struct tc_text tc_row_text(struct tc_row *row, int column)
{
    return tc_text_of((const char *)sqlite3_column_text(row->statement, column));
}
