#include "cli/check/repository.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/sites/sites.h"

/* 0 if there is no such entry. */
static mode_t mode_of(const char *folder, const char *name)
{
    char path[PATH_MAX];
    struct stat status;

    if (snprintf(path, sizeof path, "%s/%s", folder, name) >= PATH_MAX || stat(path, &status) != 0)
        return 0;
    return status.st_mode;
}

const char *tc_find_root(struct tc_pool *pool, const char *given, struct tc_error *error)
{
    char folder[PATH_MAX];

    if (!realpath(given ? given : ".", folder) || !mode_of(folder, ".")) {
        tc_fail(error, "cannot use %s as the repository: %s", given ? given : ".", strerror(errno));
        return NULL;
    }
    const char *start = tc_pool_text(pool, strcmp(folder, "/") == 0 ? "" : folder);
    for (char *slash; !given && (slash = strrchr(folder, '/')); *slash = '\0')
        if (mode_of(folder, ".git"))
            return tc_pool_text(pool, folder);
    return start;
}

/* Without ".", and without ".." as far as the text allows: the file may be on another machine. */
static const char *tidy(struct tc_pool *pool, const char *path)
{
    char *tidied = TC_NEW(pool, char, strlen(path) + 2);
    size_t length = *path == '/', floor = length;

    tidied[0] = '/';
    for (size_t size; *path; path += size + (path[size] == '/')) {
        size = strcspn(path, "/");
        bool is_up = size == 2 && strncmp(path, "..", 2) == 0;

        if (is_up && length > floor) {
            for (length--; length > floor && tidied[length - 1] != '/';)
                length--;
        } else if (size > 1 || (size == 1 && *path != '.')) {
            memcpy(tidied + length, path, size);
            length += size;
            tidied[length++] = '/';
            floor = is_up ? length : floor;
        }
    }
    tidied[length > 0 ? length - 1 : 0] = '\0';
    return tidied;
}

static const char *under(const char *root, const char *path)
{
    size_t length = strlen(root);

    return *root && strncmp(path, root, length) == 0 && path[length] == '/' ? path + length + 1
                                                                            : NULL;
}

const char *tc_path_from_root(struct tc_pool *pool, const char *root, const struct tc_place *place)
{
    const char *path = tidy(pool, place->file);
    char real[PATH_MAX];

    if (under(root, path))
        return under(root, path);
    if (*path != '/' && strncmp(path, "../", 3) != 0 && S_ISREG(mode_of(root, path)))
        return path;
    if (realpath(path, real) && under(root, real))
        return tc_pool_text(pool, under(root, real));
    /* Recorded in another checkout: the longest end of the path that is a file in this one. */
    for (const char *slash = path; place->is_users && (slash = strchr(slash, '/')); slash++)
        if (strncmp(slash, "/../", 4) != 0 && S_ISREG(mode_of(root, slash + 1)))
            return slash + 1;
    return path;
}

const char *tc_portable_path(struct tc_pool *pool, const char *root, const struct tc_place *place)
{
    const char *path = place->file ? tc_path_from_root(pool, root, place) : NULL;

    return path && (*path == '/' || strncmp(path, "../", 3) == 0) ? tc_base_name(path) : path;
}
