/* Searches a file, a folder or an archive for inputs. */
#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/interner.h"
#include "inputs/archive.h"
#include "inputs/catalog.h"
#include "inputs/content.h"
#include "inputs/kineto.h"
#include "inputs/nsys.h"
#include "inputs/source.h"
#include "inputs/unpacked.h"
#include "tracecp/recording_reader.h"

#define MAX_FOLDER_DEPTH 16
#define MAX_ARCHIVE_DEPTH 2

struct search {
    struct tc_catalog *catalog;
    struct tc_interner seen; /* device and inode, since links can lead to a file twice */
    int depth;               /* of folders and archives; 0 for what the user named */
    int archive_depth;
    bool out_of_memory;
    struct tc_error *error;
};

struct head {
    char bytes[TC_HEAD_SIZE];
    struct tc_text text;
    bool is_compressed;
};

static bool add(struct search *search, struct tc_input input, int64_t rank, int64_t origin_ns)
{
    struct tc_input_facts facts = {
        .is_optional = search->depth > 0, .rank = rank, .origin_ns = origin_ns};
    struct stat status;

    if (stat(tc_file_behind(input.path), &status) == 0 && S_ISREG(status.st_mode))
        facts.bytes = (uint64_t)status.st_size;
    search->out_of_memory |= !tc_catalog_append(search->catalog, input, facts);
    return true;
}

static bool add_whole(struct search *search, const char *path, enum tc_source source, int64_t rank)
{
    return add(search, (struct tc_input){(char *)path, source, 0}, rank, TC_NO_TIME);
}

/* Turns the error into a note, so that one bad file does not stop the others. */
static bool pass_over(struct search *search, bool is_missed)
{
    search->out_of_memory |= !tc_catalog_note(search->catalog, search->error->message, is_missed);
    return true;
}

static bool read_head(const char *path, struct head *head, struct tc_error *error)
{
    struct tc_byte_source *source = tc_source_open(path, error);

    head->text = (struct tc_text){head->bytes, 0};
    head->is_compressed = source && tc_source_is_compressed(source);
    bool ok =
        source && tc_source_read(source, head->bytes, TC_HEAD_SIZE, &head->text.length, error);
    tc_source_close(source);
    return ok;
}

/* A recording is read out of order. */
static bool decompress(const char *path, struct tc_error *error)
{
    struct tc_byte_source *source = tc_source_open(path, error);
    int copy = source ? tc_unpacked_create(path, error) : -1;
    bool ok = copy >= 0 && tc_source_copy(source, copy, error);

    tc_source_close(source);
    if (!ok && copy >= 0)
        close(copy);
    return ok && tc_unpacked_keep(copy, path, error);
}

static bool add_database(struct search *search, const char *path, bool is_meant)
{
    struct tc_nsys_processes processes;
    bool ok = tc_nsys_list(path, &processes, search->error);

    for (uint32_t i = 0; ok && i < processes.ids.count; i++)
        add(search, (struct tc_input){(char *)path, TC_SOURCE_NSYS, processes.ids.at[i]}, -1,
            processes.start_ns ? processes.start_ns : TC_NO_TIME);
    free(processes.ids.at);
    if (!ok || processes.ids.count)
        return ok || !(is_meant || processes.is_export);
    if (processes.is_nvprof)
        return tc_fail(search->error,
                       "%s: an nvprof file, which is not read; record with 'tracecp run' or "
                       "Nsight Systems",
                       path);
    if (processes.is_export)
        return tc_fail(search->error,
                       "%s: the export holds no CUDA calls and no GPU events; record with "
                       "'nsys profile --trace=cuda,nvtx'",
                       path);
    return search->depth ||
           tc_fail(search->error, "%s: an SQLite database, but not an Nsight Systems export", path);
}

static bool exists(const char *stem, size_t length, const char *ending)
{
    char name[PATH_MAX];

    snprintf(name, sizeof name, "%.*s%s", (int)length, stem, ending);
    return access(tc_file_behind(name), F_OK) == 0;
}

static bool has_export_beside(const char *path)
{
    static const char *const endings[] = {".sqlite", ".sqlite.gz", ".sqlite.zst", ".sqlite.xz"};
    const char *dot = strrchr(path, '.');

    for (size_t i = 0; dot && i < TC_LENGTH(endings); i++)
        if (exists(path, (size_t)(dot - path), endings[i]))
            return true;
    return false;
}

static bool add_json(struct search *search, const char *path, bool is_meant)
{
    int64_t rank = -1;
    enum tc_json_kind kind = search->depth ? tc_kineto_identify(path, &rank) : TC_JSON_TRACE;

    /* Loading a damaged one tells what is wrong with it. */
    if (kind == TC_JSON_TRACE || (kind == TC_JSON_DAMAGED && is_meant))
        add_whole(search, path, TC_SOURCE_KINETO, rank);
    return true;
}

static bool refuse_kind(struct search *search, const char *path, enum tc_content content,
                        struct tc_text head)
{
    tc_fail(search->error, "%s: %s", path, tc_content_refusal(content, head));
    if (!search->depth)
        return false;
    /* These are made from a trace, or may hold anything, so no process need be missing. */
    if (content == TC_CONTENT_CSV || content == TC_CONTENT_JSON_LINES)
        return !(tc_seems_meant(path, head) || tc_seems_profilers_table(head)) ||
               pass_over(search, content == TC_CONTENT_JSON_LINES && tc_seems_meant(path, head));
    return content == TC_CONTENT_OWN_EXPORT || pass_over(search, false);
}

static bool add_archive(struct search *search, const char *path);

// NOLINTNEXTLINE(misc-no-recursion): MAX_ARCHIVE_DEPTH bounds it
static bool add_file(struct search *search, const char *path)
{
    struct head head;
    bool is_readable = read_head(path, &head, search->error);
    bool is_meant = !search->depth || tc_seems_meant(path, head.text);

    if (!is_readable)
        return !is_meant && !tc_is_named_as_archive(path);
    enum tc_content content = tc_content_of(path, head.text);
    switch (content) {
    case TC_CONTENT_RECORDING:
        return (!head.is_compressed || decompress(path, search->error)) &&
               add_whole(search, path, TC_SOURCE_TRACECP, -1);
    case TC_CONTENT_JSON:
        return add_json(search, path, is_meant);
    case TC_CONTENT_SQLITE:
        return add_database(search, path, is_meant);
    case TC_CONTENT_ARCHIVE:
        return (search->depth && !tc_is_named_as_archive(path)) || add_archive(search, path);
    case TC_CONTENT_NSIGHT_REPORT:
        return (search->depth && has_export_beside(path)) ||
               tc_fail(search->error,
                       "%s: an Nsight Systems report; export it first with: nsys export "
                       "--type sqlite '%s'",
                       path, path);
    case TC_CONTENT_UNKNOWN:
        break;
    default:
        return refuse_kind(search, path, content, head.text);
    }
    if (!is_meant && !tc_is_named_as_archive(path))
        return true;
    if (!head.text.length)
        return tc_fail(search->error, "%s: the file is empty", path);
    if (tc_compression_of(head.text))
        return tc_fail(search->error, "%s: compressed twice; unpack it once", path);
    if (tc_is_named(path, ".json"))
        return add_whole(search, path, TC_SOURCE_KINETO, -1);
    return tc_fail(search->error,
                   "%s: not a recording, a PyTorch profiler trace or an Nsight Systems SQLite "
                   "export",
                   path);
}

/* Beside a recording, all else was made from it, or saw the same process. */
// NOLINTNEXTLINE(misc-no-recursion)
static void add_file_within(struct search *search, const char *path)
{
    const char *name = strrchr(path, '/') + 1;
    struct head head;

    if (strcmp(name, TC_RECORDING_FILE) == 0 ||
        !exists(path, (size_t)(name - path), TC_RECORDING_FILE)) {
        if (!add_file(search, path))
            pass_over(search, true);
    } else if (read_head(path, &head, search->error) && tc_seems_meant(path, head.text) &&
               tc_content_of(path, head.text) != TC_CONTENT_OWN_EXPORT &&
               !tc_text_find(head.text, "\"tracecp.")) {
        tc_fail(search->error, "%s: the recording beside it is read instead", path);
        pass_over(search, false);
    }
}

// NOLINTNEXTLINE(misc-no-recursion)
static bool add_archive(struct search *search, const char *path)
{
    struct tc_members members;

    if (search->archive_depth == MAX_ARCHIVE_DEPTH)
        return tc_fail(search->error, "%s: an archive within too many others", path);
    if (!tc_archive_unpack(path, &members, search->error))
        pass_over(search, true);
    search->depth++;
    search->archive_depth++;
    for (uint32_t i = 0; i < members.paths.count; i++)
        add_file_within(search, members.paths.at[i]);
    search->depth--;
    search->archive_depth--;
    tc_members_free(&members);
    return true;
}

static bool add_folder(struct search *search, const char *path);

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
static void add_entry(struct search *search, const char *folder, const char *name)
{
    char *path = path_in(folder, name);
    struct stat status;

    if (!path)
        search->out_of_memory = true;
    else if (stat(path, &status) != 0 || (S_ISREG(status.st_mode) && is_new(search, &status)))
        add_file_within(search, path);
    else if (S_ISDIR(status.st_mode) && is_new(search, &status) && !add_folder(search, path))
        pass_over(search, true);
    free(path);
}

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

// NOLINTNEXTLINE(misc-no-recursion)
static bool add_folder(struct search *search, const char *path)
{
    struct dirent **entries;

    if (search->depth > MAX_FOLDER_DEPTH)
        return tc_fail(search->error, "%s: more than %d folders down", path, MAX_FOLDER_DEPTH);
    int count = scandir(path, &entries, is_visible, versionsort);
    if (count < 0)
        return tc_fail(search->error, "%s: %s", path, strerror(errno));
    search->depth++;
    for (int i = 0; i < count; i++) {
        add_entry(search, path, entries[i]->d_name);
        free(entries[i]);
    }
    search->depth--;
    free((void *)entries);
    return true;
}

/* By insertion, which keeps the order of names among equals. They decide unless all have ranks. */
static void sort_by_rank(struct tc_catalog *catalog, size_t first)
{
    for (size_t i = first; i < catalog->count; i++)
        if (catalog->facts[i].rank < 0)
            return;
    for (size_t i = first + 1; i < catalog->count; i++) {
        struct tc_input input = catalog->at[i];
        struct tc_input_facts facts = catalog->facts[i];
        size_t place = i;

        for (; place > first && catalog->facts[place - 1].rank > facts.rank; place--) {
            catalog->at[place] = catalog->at[place - 1];
            catalog->facts[place] = catalog->facts[place - 1];
        }
        catalog->at[place] = input;
        catalog->facts[place] = facts;
    }
}

bool tc_catalog_search(struct tc_catalog *catalog, const char *path, struct tc_error *error)
{
    struct search search = {catalog, .error = error};
    size_t first = catalog->count;
    uint32_t first_note = catalog->notes.count;
    struct stat status;

    if (stat(path, &status) != 0)
        return tc_fail(error, "%s: %s", path, strerror(errno));
    /* A pipe can be read only once, and only a PyTorch trace is read that way. */
    bool ok = S_ISFIFO(status.st_mode)  ? add_whole(&search, path, TC_SOURCE_KINETO, -1)
              : S_ISDIR(status.st_mode) ? add_folder(&search, path)
                                        : add_file(&search, path);
    tc_interner_free(&search.seen);
    if (search.out_of_memory)
        return tc_fail(error, "%s: out of memory", path);
    sort_by_rank(catalog, first);
    if (!ok || catalog->count > first)
        return ok;
    if (catalog->notes.count > first_note)
        return tc_fail(error, "%s", tc_catalog_best_note(catalog, first_note));
    return tc_fail(error,
                   "%s: the %s holds no recording, PyTorch profiler trace or Nsight Systems SQLite "
                   "export",
                   path, S_ISDIR(status.st_mode) ? "folder" : "archive");
}
