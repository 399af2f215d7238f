#include "cli/run/environment.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/run/folder.h"
#include "common/array.h"

#define LIBRARY_NAME "libtracecp.so"
#define ALIAS_NAME "lib"
/* The loader splits LD_PRELOAD at these, and has no way to quote them. */
#define SEPARATORS " :"

static bool loader_can_take(const char *path)
{
    return !strpbrk(path, SEPARATORS "$");
}

static bool names_our_library(const char *path)
{
    const char *slash = strrchr(path, '/');

    return !strcmp(slash ? slash + 1 : path, LIBRARY_NAME);
}

bool tc_make_temporary_folder(char path[PATH_MAX], struct tc_error *error)
{
    const char *parent = getenv("TMPDIR");

    if (!parent || parent[0] != '/' || !loader_can_take(parent))
        parent = "/tmp";
    if (!tc_join_path(path, parent, "tracecp-XXXXXX") || !mkdtemp(path))
        return tc_fail(error, "cannot make a folder in %s: %s", parent, strerror(errno));
    return true;
}

/* The link is to the folder, not the file, so that the library still finds what lies beside it. */
static bool make_alias(struct tc_library *library, const char *folder, struct tc_error *error)
{
    char link[PATH_MAX];

    if (!tc_make_temporary_folder(library->alias_folder, error))
        return false;
    if (tc_join_path(link, library->alias_folder, ALIAS_NAME) && symlink(folder, link) == 0 &&
        tc_join_path(library->preload_path, link, LIBRARY_NAME))
        return true;
    tc_fail(error, "cannot make a link in %s: %s", library->alias_folder, strerror(errno));
    tc_library_release(library);
    return false;
}

bool tc_library_find(struct tc_library *library, struct tc_error *error)
{
    static const char *const places[] = {".", "../lib"};
    char home[PATH_MAX], place[PATH_MAX], folder[PATH_MAX];

    library->alias_folder[0] = '\0';
    if (!realpath("/proc/self/exe", home))
        return tc_fail(error, "cannot tell where tracecp is: /proc/self/exe: %s", strerror(errno));
    *strrchr(home, '/') = '\0';

    for (size_t i = 0; i < TC_LENGTH(places); i++) {
        if (!tc_join_path(place, home, places[i]) || !realpath(place, folder) ||
            !tc_join_path(library->path, folder, LIBRARY_NAME) || access(library->path, R_OK) != 0)
            continue;
        if (!loader_can_take(folder))
            return make_alias(library, folder, error);
        memcpy(library->preload_path, library->path, sizeof library->path);
        return true;
    }
    return tc_fail(error, LIBRARY_NAME " is in neither %s nor %s/../lib", home, home);
}

void tc_library_release(struct tc_library *library)
{
    char link[PATH_MAX];

    if (!library->alias_folder[0])
        return;
    if (tc_join_path(link, library->alias_folder, ALIAS_NAME))
        unlink(link);
    rmdir(library->alias_folder);
    library->alias_folder[0] = '\0';
}

/*
 * AddressSanitizer refuses to start unless it is the first library, and its leak check can crash on
 * the thread-local data of those that we open (google/sanitizers#1322). The user's own options win.
 */
static bool let_sanitizer_follow(void)
{
    const char *inherited = getenv("ASAN_OPTIONS");
    char *options;

    if (asprintf(&options, "verify_asan_link_order=0:intercept_tls_get_addr=0%s%s",
                 inherited ? ":" : "", inherited ? inherited : "") < 0)
        return false;
    bool done = setenv("ASAN_OPTIONS", options, 1) == 0;
    free(options);
    return done;
}

/* Ours goes last, as a sanitizer's runtime has to be first. Any other copy of ours is dropped. */
bool tc_set_preload(const struct tc_library *library)
{
    const char *inherited = getenv("LD_PRELOAD");
    char *entries = strdup(inherited ? inherited : "");
    char *list = entries ? malloc(strlen(entries) + strlen(library->preload_path) + 2) : NULL;
    bool done = false;

    if (list) {
        char *end = list, *rest = entries;

        for (char *entry; (entry = strsep(&rest, SEPARATORS));)
            if (entry[0] && !names_our_library(entry))
                end = stpcpy(stpcpy(end, entry), ":");
        stpcpy(end, library->preload_path);
        done = setenv("LD_PRELOAD", list, 1) == 0 && let_sanitizer_follow();
    }
    free(list);
    free(entries);
    return done;
}

const char *tc_foreign_injection(const char *variable)
{
    const char *value = getenv(variable);

    return value && value[0] && !names_our_library(value) ? value : NULL;
}

static bool claim(const char *variable, const struct tc_library *library)
{
    return tc_foreign_injection(variable) || setenv(variable, library->preload_path, 1) == 0;
}

bool tc_set_injection(const struct tc_library *library)
{
    return claim(TC_CUDA_INJECTION, library) && claim(TC_NVTX_INJECTION, library);
}
