#include "inputs/content.h"

#include "common/array.h"
#include "tracecp/recording_reader.h"

#define TAR_MAGIC_OFFSET 257
#define SEVEN_ZIP_MAGIC "7z\xbc\xaf\x27\x1c"
#define RAR_MAGIC "Rar!\x1a\x07"

bool tc_is_named(const char *path, const char *ending)
{
    static const char *const compressions[] = {".gz", ".zst", ".zstd", ".xz", ".bz2", ".lz4"};
    struct tc_text name = tc_text_of(path);

    for (size_t i = 0; i < TC_LENGTH(compressions); i++)
        if (tc_text_ends(name, compressions[i]))
            name.length -= strlen(compressions[i]);
    return tc_text_ends(name, ending);
}

bool tc_is_named_as_archive(const char *path)
{
    static const char *const endings[] = {".zip", ".tar",  ".tgz", ".tzst",
                                          ".txz", ".tbz2", ".7z",  ".rar"};

    for (size_t i = 0; i < TC_LENGTH(endings); i++)
        if (tc_is_named(path, endings[i]))
            return true;
    return false;
}

/* Passes over white space, byte-order marks and the zeroes of UTF-16. */
static bool starts_like_json(struct tc_text head)
{
    for (size_t i = 0; i < head.length; i++)
        if (!strchr(" \t\r\n\xef\xbb\xbf\xfe\xff", head.at[i]) || (i > 8 && !head.at[i]))
            return head.at[i] == '{' || head.at[i] == '[';
    return head.length == TC_HEAD_SIZE;
}

static struct tc_text take_line(struct tc_text *rest)
{
    const char *end = tc_text_find(*rest, "\n");
    struct tc_text line = {rest->at, end ? (size_t)(end - rest->at) : rest->length};

    rest->at += line.length + (end != NULL);
    rest->length -= line.length + (end != NULL);
    line.length -= tc_text_ends(line, "\r");
    return line;
}

static bool is_json_lines(struct tc_text head)
{
    struct tc_text first = take_line(&head);

    return tc_text_starts(first, "{") && tc_text_ends(first, "}") && tc_text_starts(head, "{") &&
           !tc_text_find(first, "\"traceEvents\"");
}

static size_t count_separators(struct tc_text line)
{
    size_t count = 0;
    bool is_quoted = false;

    for (size_t i = 0; i < line.length; i++) {
        is_quoted ^= line.at[i] == '"';
        count += !is_quoted && (line.at[i] == ',' || line.at[i] == ';' || line.at[i] == '\t');
    }
    return count;
}

static bool is_csv(struct tc_text head)
{
    if (memchr(head.at, 0, head.length))
        return false;
    size_t separators = count_separators(take_line(&head));
    return separators >= 2 && count_separators(take_line(&head)) == separators;
}

/* Every process in one starts with a track of the critical path. */
static bool is_own_export(struct tc_text head)
{
    return tc_text_find(head, "\"thread_name\"") && tc_text_find(head, "\"Critical path\"");
}

static bool is_archive(struct tc_text head)
{
    return tc_text_starts(head, "PK\3\4") || tc_text_starts(head, "PK\5\6") ||
           (head.length > TAR_MAGIC_OFFSET + 5 && memchr(head.at, 0, TAR_MAGIC_OFFSET) &&
            memcmp(head.at + TAR_MAGIC_OFFSET, "ustar", 5) == 0);
}

enum tc_content tc_content_of(const char *path, struct tc_text head)
{
    if (tc_is_recording(head.at, head.length))
        return TC_CONTENT_RECORDING;
    if (tc_text_starts(head, "SQLite format 3"))
        return TC_CONTENT_SQLITE;
    if (is_archive(head))
        return TC_CONTENT_ARCHIVE;
    if (tc_text_starts(head, SEVEN_ZIP_MAGIC) || tc_text_starts(head, RAR_MAGIC))
        return TC_CONTENT_OTHER_ARCHIVE;
    if (is_json_lines(head))
        return TC_CONTENT_JSON_LINES;
    if (starts_like_json(head))
        return is_own_export(head) ? TC_CONTENT_OWN_EXPORT : TC_CONTENT_JSON;
    if (tc_text_starts(head, "NVIDIA Tegra Profiler Report") || tc_is_named(path, ".nsys-rep") ||
        tc_is_named(path, ".qdrep"))
        return TC_CONTENT_NSIGHT_REPORT;
    if (tc_is_named(path, ".pftrace") || tc_is_named(path, ".perfetto-trace") ||
        tc_is_named(path, ".xplane.pb"))
        return TC_CONTENT_PROTOBUF;
    if (head.length && (tc_is_named(path, ".csv") || (!tc_is_named(path, ".json") && is_csv(head))))
        return TC_CONTENT_CSV;
    return TC_CONTENT_UNKNOWN;
}

const char *tc_content_refusal(enum tc_content content, struct tc_text head)
{
    switch (content) {
    case TC_CONTENT_OWN_EXPORT:
        return "a timeline that 'tracecp export' wrote; give the input that it was made from";
    case TC_CONTENT_OTHER_ARCHIVE:
        return tc_text_starts(head, RAR_MAGIC) ? "a RAR archive; unpack it first"
                                               : "a 7z archive; unpack it first";
    case TC_CONTENT_JSON_LINES:
        return "JSON Lines, which is not read; give the profiler's own trace, or for Nsight "
               "Systems use 'nsys export --type sqlite'";
    case TC_CONTENT_CSV:
        return "a CSV table, which is not read; give the profiler's own trace, or for Nsight "
               "Systems use 'nsys export --type sqlite'";
    case TC_CONTENT_PROTOBUF:
        return "a Perfetto or XLA trace in protobuf, which is not read; record with 'tracecp run'";
    default:
        return NULL;
    }
}

bool tc_seems_meant(const char *path, struct tc_text head)
{
    static const char *const endings[] = {".json",  ".sqlite", ".tracecp", ".nsys-rep",
                                          ".qdrep", ".nvprof", ".nvvp"};

    if (tc_is_named(path, "/report.json"))
        return false;
    if (is_json_lines(head))
        return tc_text_find(head, "\"ph\"") && tc_text_find(head, "\"ts\"");
    for (size_t i = 0; i < TC_LENGTH(endings); i++)
        if (tc_is_named(path, endings[i]))
            return true;
    return tc_text_find(head, "\"traceEvents\"");
}

bool tc_seems_profilers_table(struct tc_text head)
{
    return tc_text_find(head, "Duration") || tc_text_find(head, "Time (") ||
           tc_text_find(head, "Time(") || tc_text_find(head, "CorrId") ||
           tc_text_find(head, "Kernel") || tc_text_find(head, "cuda");
}
