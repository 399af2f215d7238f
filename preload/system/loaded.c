#include "preload/system/loaded.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

void *tc_keep_loaded(void *function)
{
    Dl_info ours;
    Dl_info theirs;
    if (!function || !dladdr(function, &theirs) || !dladdr((void *)tc_keep_loaded, &ours) ||
        theirs.dli_fbase == ours.dli_fbase)
        return NULL;
    dlopen(theirs.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    return function;
}

struct search {
    const char *library;
    size_t to_skip;
    char path[PATH_MAX];
};

static int match_name(struct dl_phdr_info *object, size_t size, void *data)
{
    (void)size;
    struct search *search = data;
    const char *name = basename(object->dlpi_name);
    if (!*name || strncmp(name, search->library, strlen(search->library)) != 0 ||
        search->to_skip-- > 0)
        return 0;
    snprintf(search->path, sizeof search->path, "%s", object->dlpi_name);
    return 1;
}

/* The loader's locks are taken in one order, so dlopen() must not be called during the walk. */
void *tc_find_loaded(const char *symbol, const char *library)
{
    struct search search = {.library = library};
    void *function = NULL;
    for (size_t seen = 0; !function; seen++) {
        search.to_skip = seen;
        if (!dl_iterate_phdr(match_name, &search))
            break;
        void *object = dlopen(search.path, RTLD_LAZY | RTLD_NOLOAD);
        if (object) {
            function = tc_keep_loaded(dlsym(object, symbol));
            dlclose(object);
        }
    }
    dlerror();
    return function;
}

struct substitution_search {
    const char *name;
    struct stat file;
    struct tc_substitution *found;
};

/* NOLINTBEGIN(performance-no-int-to-ptr) */
static const ElfW(Dyn) * dynamic_section(const struct dl_phdr_info *object)
{
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        if (object->dlpi_phdr[i].p_type == PT_DYNAMIC)
            return (const ElfW(Dyn) *)(object->dlpi_addr + object->dlpi_phdr[i].p_vaddr);
    }
    return NULL;
}

/* The loader relocates the address, unless the section is read-only. */
static const char *string_table(const struct dl_phdr_info *object, const ElfW(Dyn) * entry)
{
    for (; entry && entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == DT_STRTAB)
            return (const char *)(entry->d_un.d_ptr +
                                  (entry->d_un.d_ptr < object->dlpi_addr ? object->dlpi_addr : 0));
    }
    return NULL;
}
/* NOLINTEND(performance-no-int-to-ptr) */

/* Whether the first library of that name in the colon-separated folders is not the loaded one. */
static bool leads_to_another_copy(const struct substitution_search *search, const char *user,
                                  const char *folders)
{
    char *path = search->found->own_copy;
    for (size_t length; *folders; folders += length + (folders[length] == ':')) {
        length = strcspn(folders, ":");
        size_t origin = strncmp(folders, "$ORIGIN", 7) == 0     ? 7
                        : strncmp(folders, "${ORIGIN}", 9) == 0 ? 9
                                                                : 0;
        struct stat file;
        snprintf(path, PATH_MAX, "%.*s%s%.*s/%s", origin ? (int)(basename(user) - user) : 0, user,
                 origin ? "." : "", (int)(length - origin), folders + origin, search->name);
        if (stat(path, &file) == 0)
            return file.st_dev != search->file.st_dev || file.st_ino != search->file.st_ino;
    }
    return false;
}

static int match_substitution(struct dl_phdr_info *object, size_t size, void *data)
{
    (void)size;
    const struct substitution_search *search = data;
    const ElfW(Dyn) *entry = dynamic_section(object);
    const char *strings = string_table(object, entry), *folders = "";
    bool needs_it = false;
    for (; strings && entry->d_tag != DT_NULL; entry++) {
        needs_it |=
            entry->d_tag == DT_NEEDED && strcmp(strings + entry->d_un.d_val, search->name) == 0;
        if (entry->d_tag == DT_RPATH || entry->d_tag == DT_RUNPATH)
            folders = strings + entry->d_un.d_val;
    }
    snprintf(search->found->user, PATH_MAX, "%s", object->dlpi_name);
    return needs_it && leads_to_another_copy(search, object->dlpi_name, folders);
}

bool tc_find_substitution(const char *path, struct tc_substitution *found)
{
    struct substitution_search search = {.name = basename(path), .found = found};
    return stat(path, &search.file) == 0 && dl_iterate_phdr(match_substitution, &search);
}
