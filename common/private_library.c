#include "common/private_library.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/array.h"

#define PRIVATELY (RTLD_NOW | RTLD_LOCAL)

static const char *const folders[] = {"../lib/tracecp", "tracecp", "deps"};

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

/* The copies that come with tracecp find what they need beside themselves. */
static void *open_copy(const char *home, const char *folder, const char *soname)
{
    char *path;

    if (asprintf(&path, "%s/%s/%s", home, folder, soname) < 0)
        return NULL;
    void *library = dlopen(path, PRIVATELY);
    free(path);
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
