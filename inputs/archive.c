#include "inputs/archive.h"

#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/sort.h"
#include "inputs/content.h"
#include "inputs/libarchive.h"
#include "inputs/source.h"
#include "inputs/unpacked.h"

#define BLOCK_SIZE (1 << 16)

static bool refuse(struct archive *archive, const char *path, struct tc_error *error)
{
    return tc_fail(error, "%s: cannot read the archive: %s", path, tc_libarchive_cause(archive));
}

/* As in a folder. macOS adds a hidden twin of each file. */
static bool is_hidden(const char *name)
{
    for (; *name; name += strcspn(name, "/"), name += strspn(name, "/"))
        if (name[0] == '.' && strspn(name, ".") < strcspn(name, "/"))
            return true;
    return false;
}

static bool may_be_input(const char *path, struct tc_text head)
{
    enum tc_content content = tc_content_of(path, head);

    if (content == TC_CONTENT_ARCHIVE)
        return tc_is_named_as_archive(path);
    return content != TC_CONTENT_UNKNOWN || tc_compression_of(head) || tc_seems_meant(path, head);
}

static bool unpack_member(struct archive *archive, const char *path, bool *is_kept,
                          struct tc_error *error)
{
    char block[BLOCK_SIZE];
    size_t length;

    if (!tc_libarchive_read(archive, block, sizeof block, &length))
        return refuse(archive, path, error);
    if (!may_be_input(path, (struct tc_text){block, TC_MIN(length, TC_HEAD_SIZE)}))
        return true;
    int copy = tc_unpacked_create(path, error);
    if (copy < 0)
        return false;
    bool ok = true;
    while (ok && length)
        ok = tc_unpacked_write(copy, block, length, path, error) &&
             (tc_libarchive_read(archive, block, sizeof block, &length) ||
              refuse(archive, path, error));
    if (!ok)
        close(copy);
    *is_kept = ok && tc_unpacked_keep(copy, path, error);
    return *is_kept;
}

static bool take_entry(struct archive *archive, struct archive_entry *entry, const char *path,
                       struct tc_members *members, struct tc_error *error)
{
    const char *name = tc_libarchive.entry_pathname(entry);
    bool is_kept = false;
    char *member;

    if (tc_libarchive.entry_filetype(entry) != S_IFREG || tc_libarchive.entry_hardlink(entry) ||
        (name && is_hidden(name)))
        return true;
    while (name && (name[0] == '/' || strncmp(name, "./", 2) == 0))
        name++;
    if ((name ? asprintf(&member, "%s/%s", path, name)
              : asprintf(&member, "%s/member %u", path, members->paths.count + 1)) < 0)
        return tc_fail(error, "%s: out of memory", path);
    bool ok = unpack_member(archive, member, &is_kept, error);
    if (is_kept && TC_PUSH(members->paths, member))
        return true;
    free(member);
    return is_kept ? tc_fail(error, "%s: out of memory", path) : ok;
}

static bool take_entries(struct archive *archive, const char *path, struct tc_members *members,
                         struct tc_error *error)
{
    struct archive_entry *entry;

    tc_libarchive.read_support_format_tar(archive);
    tc_libarchive.read_support_format_zip(archive);
    if (tc_libarchive.read_open_filename(archive, tc_file_behind(path), BLOCK_SIZE) != 0)
        return refuse(archive, path, error);
    for (int status;
         (status = tc_libarchive.read_next_header(archive, &entry)) != TC_ARCHIVE_END;) {
        if (status != 0 && status != TC_ARCHIVE_WARNING)
            return refuse(archive, path, error);
        if (!take_entry(archive, entry, path, members, error))
            return false;
    }
    return true;
}

static int by_name(const void *left, const void *right, void *context)
{
    (void)context;
    return strverscmp(*(char *const *)left, *(char *const *)right);
}

bool tc_archive_unpack(const char *path, struct tc_members *members, struct tc_error *error)
{
    struct archive *archive = tc_libarchive_start(path, error);

    *members = (struct tc_members){0};
    if (!archive)
        return false;
    /* libarchive gives only the names that the locale can spell. */
    locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL), before = uselocale(utf8);
    bool ok = take_entries(archive, path, members, error);
    tc_libarchive.read_free(archive);
    uselocale(before);
    if (utf8)
        freelocale(utf8);
    tc_sort((void *)members->paths.at, members->paths.count, sizeof(char *), by_name, NULL);
    return ok;
}

void tc_members_free(struct tc_members *members)
{
    for (uint32_t i = 0; i < members->paths.count; i++)
        free(members->paths.at[i]);
    free((void *)members->paths.at);
}
