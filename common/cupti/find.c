#include "common/cupti/find.h"

#include <dlfcn.h>
#include <glob.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/array.h"

enum {
    OLDEST_VERSION = 18,
    OLDEST_MAJOR = 11,
    NEWEST_MAJOR = 13,
    FIRST_TURING_PCI_ID = 0x1e00
};

struct loaded {
    char cupti[PATH_MAX], runtime[PATH_MAX], driver[PATH_MAX];
};

struct search {
    struct tc_cupti_library *library;
    char pattern[40]; /* of the file's name */
};

static void note(struct tc_cupti_library *library, const char *place, const char *remark)
{
    size_t used = strlen(library->searched);
    size_t length = strlen(place);
    for (const char *at = library->searched; length && (at = strstr(at, place)); at += length) {
        if ((at == library->searched || at[-1] == ' ') && strchr(", ", at[length]))
            return;
    }
    snprintf(library->searched + used, sizeof library->searched - used, "%s%.300s%s%.200s%s",
             used ? ", " : "", place, remark ? " (" : "", remark ? remark : "", remark ? ")" : "");
}

static bool bind_functions(void *handle, struct tc_cupti_functions *call)
{
#define BIND(name) (call->name = (__typeof__(call->name))dlsym(handle, "cupti" #name))
    BIND(ActivityEnableAndDump);
    BIND(ActivitySetAttribute);
    BIND(ActivityConfigureUnifiedMemoryCounter);
    BIND(DeviceSupported);
    BIND(SetThreadIdType);
    BIND(ActivityEnableRuntimeApi);
    BIND(ActivityEnableDriverApi);
    return BIND(GetVersion) && BIND(Subscribe) && BIND(Unsubscribe) && BIND(EnableCallback) &&
           BIND(ActivityRegisterCallbacks) && BIND(ActivityEnable) && BIND(ActivityDisable) &&
           BIND(ActivityFlushAll) && BIND(ActivityGetNextRecord) &&
           BIND(ActivityGetNumDroppedRecords) && BIND(GetTimestamp) && BIND(GetResultString);
#undef BIND
}

static bool try_file(struct tc_cupti_library *library, const char *path)
{
    void *handle = dlopen(path, RTLD_LAZY | RTLD_LOCAL | RTLD_NOLOAD);
    library->is_loaded_by_us = !handle;
    if (!handle)
        handle = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
    if (!handle) {
        const char *cause = dlerror();
        /* The cause names the file too. */
        if (cause && strncmp(cause, path, strlen(path)) == 0 && cause[strlen(path)] == ':')
            cause += strlen(path) + 2;
        char real[PATH_MAX];
        if (strchr(path, '/'))
            note(library, realpath(path, real) ? real : path, cause);
        return false;
    }
    bool is_usable = bind_functions(handle, &library->call);
    /* With no driver, recent ones will not tell. Subscribing then gives the real cause. */
    if (!is_usable || library->call.GetVersion(&library->version) != TC_CUPTI_SUCCESS)
        library->version = 0;
    else
        is_usable = library->version >= OLDEST_VERSION;
    dlerror();
    if (!is_usable) {
        note(library, path, "not a CUPTI of CUDA 11.8 or later");
        return false;
    }
    Dl_info info;
    bool is_named = dladdr((void *)library->call.GetVersion, &info);
    snprintf(library->path, sizeof library->path, "%s", is_named ? info.dli_fname : path);
    return true;
}

/* Appends text to a pattern so that it matches only itself. */
static char *escape(char *pattern, const char *text)
{
    for (; *text; text++) {
        if (strchr("*?[\\", *text))
            *pattern++ = '\\';
        *pattern++ = *text;
    }
    return pattern;
}

/* `below` is a pattern. Of several matches, the last in order is the newest. */
static bool try_below(const struct search *search, const char *folder, const char *below)
{
    char pattern[3 * PATH_MAX];
    snprintf(escape(pattern, folder), PATH_MAX, "%s/%s", below, search->pattern);
    glob_t matches;
    bool found = false;
    if (glob(pattern, 0, NULL, &matches) == 0) {
        for (size_t i = matches.gl_pathc; i > 0 && !found; i--)
            found = try_file(search->library, matches.gl_pathv[i - 1]);
        globfree(&matches);
    }
    return found;
}

static bool try_places(const struct search *search, const char *prefix, const char *const *places)
{
    if (!prefix || !*prefix || strlen(prefix) >= PATH_MAX)
        return false;
    note(search->library, prefix, NULL);
    for (; *places; places++) {
        if (try_below(search, prefix, *places))
            return true;
    }
    return false;
}

/* As pip lays it out. */
static bool try_packages(const struct search *search, const char *prefix)
{
    return try_places(search, prefix,
                      (const char *const[]){"/lib*/python3*/*-packages/nvidia/cuda_cupti/lib",
                                            "/lib*/python3*/*-packages/nvidia/cu1[0-9]/lib", NULL});
}

/* As that, a toolkit, a distribution or conda does. */
static bool try_prefix(const struct search *search, const char *prefix)
{
    return try_packages(search, prefix) ||
           try_places(search, prefix,
                      (const char *const[]){"/extras/CUPTI/lib64", "/lib64", "/lib",
                                            "/targets/*/lib", NULL});
}

static bool try_beside_runtime(const struct search *search, const char *runtime)
{
    static const char *const places[] = {"", "/../../cuda_cupti/lib", "/../extras/CUPTI/lib64",
                                         "/../../../extras/CUPTI/lib64"};
    const char *slash = strrchr(runtime, '/');
    if (!slash)
        return false;
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%.*s", (int)(slash - runtime), runtime);
    note(search->library, folder, "beside the runtime");
    for (size_t i = 0; i < TC_LENGTH(places); i++) {
        if (try_below(search, folder, places[i]))
            return true;
    }
    return false;
}

/* PREFIX, for a program at PREFIX/bin/NAME; or NULL. */
static const char *prefix_of(const char *program, char prefix[PATH_MAX])
{
    char above[PATH_MAX];
    const char *slash = program ? strrchr(program, '/') : NULL;
    if (!slash)
        return NULL;
    snprintf(above, sizeof above, "%.*s/..", (int)(slash - program), program);
    return realpath(above, prefix);
}

static bool is_python(void)
{
    bool found = dlsym(RTLD_DEFAULT, "Py_GetVersion");
    dlerror();
    return found;
}

/* It need not be activated, and its interpreter may be a link to another's. */
static bool try_interpreters_environment(const struct search *search)
{
    char prefix[PATH_MAX], mark[PATH_MAX + 16];
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    if (!prefix_of((const char *)getauxval(AT_EXECFN), prefix))
        return false;
    snprintf(mark, sizeof mark, "%s/conda-meta", prefix);
    return access(mark, F_OK) == 0 ? try_prefix(search, prefix) : try_packages(search, prefix);
}

static bool try_users_and_systems_packages(const struct search *search)
{
    char path[PATH_MAX], prefix[PATH_MAX];
    const char *home = secure_getenv("HOME");
    snprintf(path, sizeof path, "%s/.local", home ? home : "");
    return try_packages(search, path) ||
           try_packages(search, prefix_of(realpath("/proc/self/exe", path), prefix)) ||
           try_packages(search, "/usr/local");
}

static bool try_major(struct search *search, const struct loaded *loaded, long major)
{
    char name[sizeof search->pattern];
    snprintf(name, sizeof name, "libcupti.so.%ld%s", major, major == 11 ? ".8" : "");
    snprintf(search->pattern, sizeof search->pattern, "%s", name);
    /* The loader reuses a name, so a later `import torch` gets this copy: its own comes first. */
    if (try_beside_runtime(search, loaded->runtime) ||
        (is_python() && try_interpreters_environment(search)) ||
        try_prefix(search, secure_getenv("VIRTUAL_ENV")) ||
        try_prefix(search, secure_getenv("CONDA_PREFIX")) ||
        (is_python() && try_users_and_systems_packages(search)))
        return true;
    note(search->library, "the loader's path", NULL);
    if (try_file(search->library, name) || try_prefix(search, secure_getenv("CUDA_HOME")) ||
        try_prefix(search, secure_getenv("CUDA_PATH")) || try_prefix(search, "/usr/local/cuda") ||
        try_prefix(search, "/opt/cuda"))
        return true;
    note(search->library, "/usr/local/cuda-*", NULL);
    return try_below(search, "/usr/local", "/cuda-*/extras/CUPTI/lib64") ||
           try_below(search, "/usr/local", "/cuda-*/lib64");
}

static void keep_if_named(char *kept, const char *path, const char *start)
{
    if (!kept[0] && strncmp(basename(path), start, strlen(start)) == 0)
        snprintf(kept, PATH_MAX, "%s", path);
}

static int note_loaded(struct dl_phdr_info *object, size_t size, void *data)
{
    (void)size;
    struct loaded *loaded = data;
    keep_if_named(loaded->cupti, object->dlpi_name, "libcupti");
    keep_if_named(loaded->runtime, object->dlpi_name, "libcudart");
    keep_if_named(loaded->driver, object->dlpi_name, "libcuda.so");
    return 0;
}

/* The number after ".so." in the name of the file that a path leads to; 0 if there is none. */
static long version_in_name(const char *path)
{
    char real[PATH_MAX];
    const char *mark = path[0] && realpath(path, real) ? strstr(basename(real), ".so.") : NULL;
    return mark ? strtol(mark + 4, NULL, 10) : 0;
}

/* The driver cannot be asked while it starts. NVIDIA's PCI ids rise with the generations. */
static bool has_gpu_before_turing(void)
{
    glob_t files;
    bool found = false;
    if (glob("/sys/bus/pci/drivers/nvidia/*/device", GLOB_NOSORT, NULL, &files) != 0)
        return false;
    for (size_t i = 0; i < files.gl_pathc && !found; i++) {
        char id[16] = "";
        FILE *file = fopen(files.gl_pathv[i], "re");
        if (!file)
            continue;
        found = fgets(id, sizeof id, file) && strtol(id, NULL, 16) < FIRST_TURING_PCI_ID;
        fclose(file);
    }
    globfree(&files);
    return found;
}

/* A CUPTI needs a driver of its own generation or a later one, and a GPU that it still supports. */
static long newest_major_for(long driver)
{
    if (driver >= 400 && driver < 580)
        return driver >= 525 ? 12 : 11;
    return has_gpu_before_turing() ? 12 : NEWEST_MAJOR;
}

static bool try_chosen(struct tc_cupti_library *library, const char *chosen)
{
    struct stat status;
    if (stat(chosen, &status) != 0 || !S_ISDIR(status.st_mode)) {
        if (try_file(library, chosen))
            return true;
    } else if (try_below(&(struct search){library, "libcupti*.so*"}, chosen, "")) {
        return true;
    }
    if (!library->searched[0])
        note(library, chosen, NULL);
    note(library, "and nowhere else, since TRACECP_CUPTI is set", NULL);
    return false;
}

bool tc_find_cupti(const char *chosen, struct tc_cupti_library *library)
{
    memset(library, 0, sizeof *library);
    if (chosen && *chosen)
        return strlen(chosen) < PATH_MAX && try_chosen(library, chosen);
    struct loaded loaded = {0};
    dl_iterate_phdr(note_loaded, &loaded);
    if (loaded.cupti[0])
        return try_file(library, loaded.cupti);

    struct search search = {.library = library};
    long runtime = version_in_name(loaded.runtime);
    if (runtime >= OLDEST_MAJOR && try_major(&search, &loaded, runtime))
        return true;
    for (long major = newest_major_for(version_in_name(loaded.driver)); major >= OLDEST_MAJOR;
         major--) {
        if (major != runtime && try_major(&search, &loaded, major))
            return true;
    }
    return false;
}
