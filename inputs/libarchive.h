/*
 * The seam to libarchive, which is opened when a file needs it. Linking it would bring libxml2 and
 * ICU, over 30 MB, into every start of the command and into the wheel.
 */
#ifndef TRACECP_INPUTS_LIBARCHIVE_H
#define TRACECP_INPUTS_LIBARCHIVE_H

#include <sys/types.h>

#include "common/error.h"

#define TC_ARCHIVE_END 1
#define TC_ARCHIVE_WARNING (-20) /* anything below is a failure */

struct archive;
struct archive_entry;
typedef ssize_t tc_archive_reader(struct archive *archive, void *context, const void **bytes);

// clang-format off
#define TC_LIBARCHIVE(FUNCTION) \
    FUNCTION(struct archive *, read_new, (void)) \
    FUNCTION(int, read_free, (struct archive *)) \
    FUNCTION(int, read_support_filter_gzip, (struct archive *)) \
    FUNCTION(int, read_support_filter_zstd, (struct archive *)) \
    FUNCTION(int, read_support_filter_xz, (struct archive *)) \
    FUNCTION(int, read_support_filter_bzip2, (struct archive *)) \
    FUNCTION(int, read_support_filter_lz4, (struct archive *)) \
    FUNCTION(int, read_support_format_raw, (struct archive *)) \
    FUNCTION(int, read_support_format_tar, (struct archive *)) \
    FUNCTION(int, read_support_format_zip, (struct archive *)) \
    FUNCTION(int, read_open, (struct archive *, void *, void *, tc_archive_reader *, void *)) \
    FUNCTION(int, read_open_filename, (struct archive *, const char *, size_t)) \
    FUNCTION(int, read_next_header, (struct archive *, struct archive_entry **)) \
    FUNCTION(ssize_t, read_data, (struct archive *, void *, size_t)) \
    FUNCTION(const char *, error_string, (struct archive *)) \
    FUNCTION(const char *, entry_pathname, (struct archive_entry *)) \
    FUNCTION(const char *, entry_hardlink, (struct archive_entry *)) \
    FUNCTION(mode_t, entry_filetype, (struct archive_entry *))
// clang-format on

/* Filled by the first tc_libarchive_start(). */
extern struct tc_libarchive {
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define TC_POINTER(result, name, parameters) result(*name) parameters;
    TC_LIBARCHIVE(TC_POINTER)
#undef TC_POINTER
} tc_libarchive;

/* A reader that knows the compressions, and no format yet. NULL on error. */
struct archive *tc_libarchive_start(const char *path, struct tc_error *error);
/* Gives fewer than `capacity` bytes only at the end. On failure, `length` is what came before. */
bool tc_libarchive_read(struct archive *archive, char *buffer, size_t capacity, size_t *length);
const char *tc_libarchive_cause(struct archive *archive);

#endif
