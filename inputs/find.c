#include "tracecp/input.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/array.h"
#include "common/interner.h"
#include "inputs/kineto.h"
#include "inputs/nsys.h"
#include "inputs/source.h"
#include "inputs/text.h"
#include "tracecp/recording_reader.h"

#define MAX_FOLDER_DEPTH 4
#define HEAD_SIZE 4096

enum content {
    CONTENT_UNKNOWN,
    CONTENT_RECORDING,
    CONTENT_JSON,
    CONTENT_SQLITE,
    CONTENT_NSIGHT_REPORT
};

struct found {
    struct tc_input input;
    int64_t rank;
    uint32_t order;
};

struct search {
    TC_ARRAY(struct found) found;
    struct tc_interner seen; /* device and inode, since links can lead to a file twice */
    struct tc_error *error;
};

static bool add(struct search *search, const char *path, enum tc_source source, int64_t process,
                int64_t rank)
{
    struct found found = {{strdup(path), source, process}, rank, search->found.count};

    if (found.input.path && TC_PUSH(search->found, found))
        return true;
    free(found.input.path);
    return tc_fail(search->error, "%s: out of memory", path);
}

static bool is_named(const char *path, const char *ending)
{
    struct tc_text name = tc_text_of(path);

    if (tc_text_ends(name, ".gz"))
        name.length -= strlen(".gz");
    return tc_text_ends(name, ending);
}

/* Passes over white space, byte-order marks and the zeroes of UTF-16. */
static bool starts_like_json(struct tc_text head)
{
    for (size_t i = 0; i < head.length; i++)
        if (!strchr(" \t\r\n\xef\xbb\xbf\xfe\xff", head.at[i]) || (i > 8 && !head.at[i]))
            return head.at[i] == '{' || head.at[i] == '[';
    return head.length == HEAD_SIZE;
}

static enum content content_of(const char *path, struct tc_text head)
{
    if (tc_is_recording(head.at, head.length))
        return CONTENT_RECORDING;
    if (tc_text_starts(head, "SQLite format 3"))
        return CONTENT_SQLITE;
    if (starts_like_json(head))
        return CONTENT_JSON;
    if (tc_text_starts(head, "NVIDIA Tegra Profiler Report") || is_named(path, ".nsys-rep") ||
        is_named(path, ".qdrep"))
        return CONTENT_NSIGHT_REPORT;
    return CONTENT_UNKNOWN;
}

struct head {
    char bytes[HEAD_SIZE];
    struct tc_text text;
    bool gzipped;
};

static bool read_head(const char *path, struct head *head, struct tc_error *error)
{
    struct tc_byte_source *source = tc_source_open(path, error);

    head->text = (struct tc_text){head->bytes, 0};
    head->gzipped = source && tc_source_is_gzipped(source);
    bool ok = source && tc_source_read(source, head->bytes, HEAD_SIZE, &head->text.length, error);
    tc_source_close(source);
    return ok;
}

static bool add_export(struct search *search, const char *path, bool in_folder)
{
    struct tc_nsys_processes processes;
    bool ok = tc_nsys_list(path, &processes, search->error);

    for (uint32_t i = 0; ok && i < processes.ids.count; i++)
        ok = add(search, path, TC_SOURCE_NSYS, processes.ids.at[i], -1);
    free(processes.ids.at);
    if (!ok || processes.ids.count)
        return ok;
    if (processes.is_export)
        return tc_fail(search->error,
                       "%s: the export holds no CUDA calls and no GPU events; record with "
                       "'nsys profile --trace=cuda,nvtx'",
                       path);
    return in_folder ||
           tc_fail(search->error, "%s: an SQLite database, but not an Nsight Systems export", path);
}

static bool has_export_beside(const char *path)
{
    static const char *const endings[] = {".sqlite", ".sqlite.gz"};
    const char *dot = strrchr(path, '.');
    char name[PATH_MAX];

    for (size_t i = 0; dot && i < TC_LENGTH(endings); i++) {
        snprintf(name, sizeof name, "%.*s%s", (int)(dot - path), path, endings[i]);
        if (access(name, F_OK) == 0)
            return true;
    }
    return false;
}

/* A file in a folder that cannot be read stops the search if it was meant as an input. */
static bool seems_meant(const char *path, struct tc_text head)
{
    if (is_named(path, "/report.json"))
        return false;
    return is_named(path, ".json") || is_named(path, ".sqlite") || is_named(path, ".tracecp") ||
           tc_text_find(head, "\"traceEvents\"");
}

static bool add_json_in_folder(struct search *search, const char *path, struct tc_text head)
{
    int64_t rank;
    enum tc_json_kind kind = tc_kineto_identify(path, &rank);

    /* Loading a damaged one tells what is wrong with it. */
    if (kind == TC_JSON_TRACE || (kind == TC_JSON_DAMAGED && seems_meant(path, head)))
        return add(search, path, TC_SOURCE_KINETO, 0, rank);
    return true;
}

static bool add_file(struct search *search, const char *path, bool in_folder)
{
    struct head head;

    if (!read_head(path, &head, search->error))
        return in_folder && !seems_meant(path, head.text);
    switch (content_of(path, head.text)) {
    case CONTENT_RECORDING:
        if (head.gzipped)
            return tc_fail(search->error, "%s: a gzipped recording; gunzip it first", path);
        return add(search, path, TC_SOURCE_TRACECP, 0, -1);
    case CONTENT_JSON:
        return in_folder ? add_json_in_folder(search, path, head.text)
                         : add(search, path, TC_SOURCE_KINETO, 0, -1);
    case CONTENT_SQLITE:
        return add_export(search, path, in_folder);
    case CONTENT_NSIGHT_REPORT:
        return (in_folder && has_export_beside(path)) ||
               tc_fail(search->error,
                       "%s: an Nsight Systems report; export it first with: nsys export "
                       "--type sqlite '%s'",
                       path, path);
    case CONTENT_UNKNOWN:
        break;
    }
    if (in_folder && !seems_meant(path, head.text))
        return true;
    if (!head.text.length)
        return tc_fail(search->error, "%s: the file is empty", path);
    if (is_named(path, ".json"))
        return add(search, path, TC_SOURCE_KINETO, 0, -1);
    return tc_fail(search->error,
                   "%s: not a recording, a PyTorch profiler trace or an Nsight Systems SQLite "
                   "export",
                   path);
}

static bool add_folder(struct search *search, const char *path, int depth);

static char *path_in(const char *folder, const char *name)
{
    char *path;

    return asprintf(&path, "%s%s%s", folder, tc_text_ends(tc_text_of(folder), "/") ? "" : "/",
                    name) < 0
               ? NULL
               : path;
}

static bool is_new(struct search *search, const struct stat *status)
{
    uint64_t identity[] = {status->st_dev, status->st_ino};
    uint32_t known = search->seen.items.count;

    return tc_intern(&search->seen, identity, sizeof identity) >= known;
}

// NOLINTNEXTLINE(misc-no-recursion): MAX_FOLDER_DEPTH bounds it
static bool add_entry(struct search *search, const char *folder, const char *name, int depth)
{
    char *path = path_in(folder, name);
    struct stat status;
    bool ok = true;

    if (!path)
        return tc_fail(search->error, "%s: out of memory", folder);
    if (stat(path, &status) != 0 || (S_ISREG(status.st_mode) && is_new(search, &status)))
        ok = add_file(search, path, true);
    else if (S_ISDIR(status.st_mode) && depth < MAX_FOLDER_DEPTH && is_new(search, &status))
        ok = add_folder(search, path, depth + 1);
    free(path);
    return ok;
}

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

// NOLINTNEXTLINE(misc-no-recursion)
static bool add_folder(struct search *search, const char *path, int depth)
{
    struct dirent **entries;
    int count = scandir(path, &entries, is_visible, versionsort);
    bool ok = true, is_process_folder = false;

    if (count < 0)
        return tc_fail(search->error, "%s: %s", path, strerror(errno));
    for (int i = 0; i < count; i++)
        is_process_folder |= strcmp(entries[i]->d_name, TC_RECORDING_FILE) == 0;
    /* All else in a process's folder was made from its recording. */
    for (int i = 0; i < count; i++) {
        if (ok && (!is_process_folder || strcmp(entries[i]->d_name, TC_RECORDING_FILE) == 0))
            ok = add_entry(search, path, entries[i]->d_name, depth);
        free(entries[i]);
    }
    free((void *)entries);
    return ok;
}

static bool add_path(struct search *search, const char *path)
{
    struct stat status;

    if (stat(path, &status) != 0)
        return tc_fail(search->error, "%s: %s", path, strerror(errno));
    /* A pipe can be read only once, and only a PyTorch trace is read that way. */
    if (S_ISFIFO(status.st_mode))
        return add(search, path, TC_SOURCE_KINETO, 0, -1);
    if (!S_ISDIR(status.st_mode))
        return add_file(search, path, false);
    return add_folder(search, path, 0) &&
           (search->found.count ||
            tc_fail(search->error,
                    "%s: the folder holds no recording, PyTorch profiler trace or Nsight Systems "
                    "SQLite export",
                    path));
}

static int compare_ranks(const void *left, const void *right)
{
    const struct found *a = left, *b = right;

    if (a->rank != b->rank)
        return a->rank < b->rank ? -1 : 1;
    return (a->order > b->order) - (a->order < b->order);
}

/* Names decide the order unless every input tells its rank. */
static void sort_by_rank(struct search *search)
{
    for (uint32_t i = 0; i < search->found.count; i++)
        if (search->found.at[i].rank < 0)
            return;
    if (search->found.count)
        qsort(search->found.at, search->found.count, sizeof *search->found.at, compare_ranks);
}

bool tc_inputs_find(struct tc_inputs *inputs, const char *path, struct tc_error *error)
{
    struct search search = {.error = error};
    struct tc_input *larger = NULL;

    if (add_path(&search, path)) {
        sort_by_rank(&search);
        larger = reallocarray(inputs->at, inputs->count + search.found.count, sizeof *larger);
        if (larger)
            inputs->at = larger;
        else
            tc_fail(error, "%s: out of memory", path);
    }
    for (uint32_t i = 0; i < search.found.count; i++) {
        if (larger)
            larger[inputs->count++] = search.found.at[i].input;
        else
            free(search.found.at[i].input.path);
    }
    free(search.found.at);
    tc_interner_free(&search.seen);
    return larger != NULL;
}

void tc_inputs_free(struct tc_inputs *inputs)
{
    for (size_t i = 0; i < inputs->count; i++)
        free(inputs->at[i].path);
    free(inputs->at);
    *inputs = (struct tc_inputs){0};
}

struct tc_trace *tc_input_load(const struct tc_input *input, struct tc_error *error)
{
    if (input->source == TC_SOURCE_KINETO)
        return tc_kineto_read(input->path, (uint32_t)input->process, &(struct tc_kineto_file){0},
                              error);
    if (input->source == TC_SOURCE_NSYS)
        return tc_nsys_read(input->path, input->process, error);
    return tc_recording_read(input->path, error);
}
