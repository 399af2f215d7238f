#include "inputs/libarchive.h"

#include <dlfcn.h>
#include <pthread.h>

#define SONAME "libarchive.so.13"

struct tc_libarchive tc_libarchive;
static bool is_loaded;

static void load(void)
{
    void *library = dlopen(SONAME, RTLD_NOW | RTLD_LOCAL);

    if (!library)
        return;
    is_loaded = true;
#define LOAD(result, name, parameters)                                \
    *(void **)&tc_libarchive.name = dlsym(library, "archive_" #name); \
    is_loaded &= tc_libarchive.name != NULL;
    TC_LIBARCHIVE(LOAD)
#undef LOAD
}

struct archive *tc_libarchive_start(const char *path, struct tc_error *error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, load);
    if (!is_loaded) {
        tc_fail(error, "%s: opening it needs " SONAME "; install libarchive13, or unpack it first",
                path);
        return NULL;
    }
    struct archive *archive = tc_libarchive.read_new();
    if (!archive) {
        tc_fail(error, "%s: out of memory", path);
        return NULL;
    }
    tc_libarchive.read_support_filter_gzip(archive);
    tc_libarchive.read_support_filter_zstd(archive);
    tc_libarchive.read_support_filter_xz(archive);
    tc_libarchive.read_support_filter_bzip2(archive);
    tc_libarchive.read_support_filter_lz4(archive);
    return archive;
}

bool tc_libarchive_read(struct archive *archive, char *buffer, size_t capacity, size_t *length)
{
    for (*length = 0; *length < capacity;) {
        ssize_t got = tc_libarchive.read_data(archive, buffer + *length, capacity - *length);

        if (got <= 0)
            return got == 0;
        *length += (size_t)got;
    }
    return true;
}

const char *tc_libarchive_cause(struct archive *archive)
{
    const char *cause = tc_libarchive.error_string(archive);

    return cause ? cause : "unknown cause";
}
