#include "inputs/source.h"

#include <errno.h>
#include <inttypes.h>
#include <isa-l/igzip_lib.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "common/array.h"
#include "common/escape.h"
#include "common/progress.h"
#include "inputs/libarchive.h"
#include "inputs/unpacked.h"

#define GZIP_MAGIC "\x1f\x8b"
#define SMALLEST_SLOW_BYTES (8 << 20)

struct tc_byte_source {
    const char *path;
    FILE *file;
    const char *compression;
    struct archive *unpacker; /* for any but gzip */
    bool has_ended;
    uint64_t bytes_read, size; /* of a pipe, 0 */
    struct tc_countdown countdown;
    struct inflate_state inflater; /* its next_in and avail_in track `input` for plain files too */
    uint8_t input[1 << 16];
};

static bool refill(struct tc_byte_source *source)
{
    size_t length = fread(source->input, 1, sizeof source->input, source->file);

    source->inflater.next_in = source->input;
    source->inflater.avail_in = (uint32_t)length;
    source->bytes_read += length;
    return length > 0;
}

static bool check_file(const struct tc_byte_source *source, struct tc_error *error)
{
    return !ferror(source->file) || tc_fail(error, "%s: %s", source->path, strerror(errno));
}

const char *tc_compression_of(struct tc_text head)
{
    static const struct {
        const char *magic, *name;
    } kinds[] = {{GZIP_MAGIC, "gzip"},
                 {"\x28\xb5\x2f\xfd", "zstd"},
                 {"P*M\x18", "zstd"},
                 {"\3757zXZ", "xz"},
                 {"\x04\"M\x18", "lz4"}};

    for (size_t i = 0; i < TC_LENGTH(kinds); i++)
        if (tc_text_starts(head, kinds[i].magic))
            return kinds[i].name;
    return tc_text_starts(head, "BZh") && head.length >= 10 && !memcmp(head.at + 4, "1AY&SY", 6)
               ? "bzip2"
               : NULL;
}

static ssize_t feed_unpacker(struct archive *archive, void *context, const void **bytes)
{
    struct tc_byte_source *source = context;

    (void)archive;
    if (!source->inflater.avail_in)
        refill(source);
    ssize_t length = source->inflater.avail_in;
    source->inflater.avail_in = 0;
    *bytes = source->input;
    return length;
}

static bool refuse_damage(const struct tc_byte_source *source, struct tc_error *error)
{
    return tc_fail(error, "%s: the %s data is damaged (%s)", source->path, source->compression,
                   tc_libarchive_cause(source->unpacker));
}

static bool start_unpacker(struct tc_byte_source *source, struct tc_error *error)
{
    struct archive_entry *entry;

    source->unpacker = tc_libarchive_start(source->path, error);
    if (!source->unpacker)
        return false;
    tc_libarchive.read_support_format_raw(source->unpacker);
    return (tc_libarchive.read_open(source->unpacker, source, NULL, feed_unpacker, NULL) == 0 &&
            tc_libarchive.read_next_header(source->unpacker, &entry) == 0) ||
           refuse_damage(source, error);
}

struct tc_byte_source *tc_source_open(const char *path, struct tc_error *error)
{
    struct tc_byte_source *source = calloc(1, sizeof *source);
    struct stat status;

    if (!source || !(source->file = fopen(tc_file_behind(path), "rbe"))) {
        tc_fail(error, "%s: %s", path, strerror(errno));
        free(source);
        return NULL;
    }
    source->path = path;
    source->size = fstat(fileno(source->file), &status) == 0 ? (uint64_t)status.st_size : 0;
    source->countdown = tc_countdown_start();
    isal_inflate_init(&source->inflater);
    source->inflater.crc_flag = ISAL_GZIP;
    refill(source);
    source->compression =
        tc_compression_of((struct tc_text){(char *)source->input, source->inflater.avail_in});
    bool needs_unpacker = source->compression && strcmp(source->compression, "gzip") != 0;
    if (check_file(source, error) && (!needs_unpacker || start_unpacker(source, error)))
        return source;
    tc_source_close(source);
    return NULL;
}

void tc_source_close(struct tc_byte_source *source)
{
    if (source && source->unpacker)
        tc_libarchive.read_free(source->unpacker);
    if (source)
        fclose(source->file);
    free(source);
}

bool tc_source_is_compressed(const struct tc_byte_source *source)
{
    return source->compression != NULL;
}

static size_t read_plain(struct tc_byte_source *source, char *buffer, size_t capacity)
{
    struct inflate_state *held = &source->inflater;
    size_t length = TC_MIN(capacity, held->avail_in);

    memcpy(buffer, held->next_in, length);
    held->next_in += length;
    held->avail_in -= (uint32_t)length;
    return length + fread(buffer + length, 1, capacity - length, source->file);
}

/* A gzip file may hold several members, and end in padding. False if no member follows. */
static bool start_next_member(struct tc_byte_source *source)
{
    struct inflate_state *inflater = &source->inflater;

    if (!inflater->avail_in || *inflater->next_in != (uint8_t)GZIP_MAGIC[0])
        return false;
    isal_inflate_reset(inflater);
    inflater->crc_flag = ISAL_GZIP;
    return true;
}

static bool read_gzipped(struct tc_byte_source *source, char *buffer, size_t capacity,
                         size_t *length, struct tc_error *error)
{
    struct inflate_state *inflater = &source->inflater;

    inflater->next_out = (uint8_t *)buffer;
    inflater->avail_out = (uint32_t)capacity;
    while (inflater->avail_out) {
        bool has_input = inflater->avail_in || refill(source);
        uint32_t room = inflater->avail_out;

        if (inflater->block_state == ISAL_BLOCK_FINISH && !start_next_member(source))
            break;
        int status = isal_inflate(inflater);
        if (status != ISAL_DECOMP_OK)
            return tc_fail(error, "%s: the gzip data is damaged (%s) before byte %" PRIu64,
                           source->path,
                           status == ISAL_INCORRECT_CHECKSUM ? "wrong checksum" : "invalid block",
                           source->bytes_read - inflater->avail_in);
        if (!has_input && inflater->avail_out == room)
            break;
    }
    *length = capacity - inflater->avail_out;
    return true;
}

static bool read_unpacked(struct tc_byte_source *source, char *buffer, size_t capacity,
                          size_t *length, struct tc_error *error)
{
    *length = 0;
    if (source->has_ended || tc_libarchive_read(source->unpacker, buffer, capacity, length))
        return true;
    source->has_ended = true;
    return strcasestr(tc_libarchive_cause(source->unpacker), "truncated") ||
           refuse_damage(source, error);
}

static void show_progress(struct tc_byte_source *source)
{
    if (source->size < SMALLEST_SLOW_BYTES ||
        !tc_count_down(&source->countdown, (uint64_t)ftello(source->file), source->size))
        return;
    flockfile(stderr);
    fputs("tracecp: reading ", stderr);
    tc_put_terminal_text(stderr, source->path);
    fprintf(stderr, ": %s...\n", source->countdown.text);
    funlockfile(stderr);
}

bool tc_source_read(struct tc_byte_source *source, char *buffer, size_t capacity, size_t *length,
                    struct tc_error *error)
{
    if (!source->compression)
        *length = read_plain(source, buffer, capacity);
    else if (!(source->unpacker ? read_unpacked : read_gzipped)(source, buffer, capacity, length,
                                                                error))
        return false;
    show_progress(source);
    return check_file(source, error);
}

bool tc_source_copy(struct tc_byte_source *source, int copy, struct tc_error *error)
{
    char buffer[1 << 16];

    for (size_t length = sizeof buffer; length == sizeof buffer;)
        if (!tc_source_read(source, buffer, sizeof buffer, &length, error) ||
            !tc_unpacked_write(copy, buffer, length, source->path, error))
            return false;
    return true;
}
