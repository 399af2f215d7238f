#include "analyzer/symbols/private_library.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "analyzer/util/array.h"

#define PRIVATELY (RTLD_NOW | RTLD_LOCAL)

static const char *const folders[] = {"../lib/tracecp", "tracecp", "deps"};

/* What libunwind and libdw may need, each before those that need it. */
static const char *const dependencies[] = {"liblzma.so.5", "libz.so.1",    "libbz2.so.1.0",
                                           "libbz2.so.1",  "libzstd.so.1", "libelf.so.1"};

/* The folder of the library or the command that this code is in; the caller frees it. */
static char *own_folder(void)
{
    Dl_info info;
    struct link_map *object;

    if (!dladdr1(folders, &info, (void **)&object, RTLD_DL_LINKMAP))
        return NULL;
    char *path = realpath(object->l_name[0] ? object->l_name : "/proc/self/exe", NULL);
    char *slash = path ? strrchr(path, '/') : NULL;
    if (slash)
        *slash = '\0';
    return path;
}

static void *open_in(const char *home, const char *folder, const char *soname, bool *exists)
{
    char *path;

    if (asprintf(&path, "%s/%s/%s", home, folder, soname) < 0)
        return NULL;
    *exists = access(path, R_OK) == 0;
    void *library = *exists ? dlopen(path, PRIVATELY) : NULL;
    free(path);
    return library;
}

static void *open_copy(const char *home, const char *folder, const char *soname)
{
    bool exists = false, ignored;
    void *library = open_in(home, folder, soname, &exists);

    /* The loader does not look beside a library for what it needs, but reuses what is loaded. */
    for (size_t i = 0; !library && exists && i < TC_LENGTH(dependencies); i++)
        if (!dlopen(dependencies[i], PRIVATELY) && open_in(home, folder, dependencies[i], &ignored))
            library = open_in(home, folder, soname, &exists);
    return library;
}

void *tc_open_private_library(const char *soname)
{
    void *library = dlopen(soname, PRIVATELY);
    char *home = library ? NULL : own_folder();

    for (size_t i = 0; home && !library && i < TC_LENGTH(folders); i++)
        library = open_copy(home, folders[i], soname);
    free(home);
    (void)dlerror(); /* the program must not find our failures there */
    return library;
}

bool tc_bind_function(void *library, const char *name, void *pointer)
{
    void *address = dlsym(library, name);

    if (!address)
        (void)dlerror();
    memcpy(pointer, &address, sizeof address);
    return address;
}
