#include "preload/stack/modules.h"

#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/array.h"
#include "common/build_id.h"
#include "preload/recorder/recorder.h"
#include "preload/stack/id_cache.h"
#include "preload/system/hash.h"

static atomic_uint recorded_count;

static struct tc_address_range extent_of(const struct dl_phdr_info *module)
{
    struct tc_address_range range = {UINTPTR_MAX, 0};

    for (int i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        uintptr_t start = module->dlpi_addr + segment->p_vaddr;

        if (segment->p_type == PT_LOAD) {
            range.start = TC_MIN(range.start, start);
            range.end = TC_MAX(range.end, start + segment->p_memsz);
        }
    }
    return range;
}

struct search {
    const void *address;
    struct tc_address_range found;
};

static int match_address(struct dl_phdr_info *module, size_t size, void *argument)
{
    struct search *search = argument;
    struct tc_address_range range = extent_of(module);

    (void)size;
    if (!tc_range_holds(range, search->address))
        return 0;
    search->found = range;
    return 1;
}

struct tc_address_range tc_module_around(const void *address)
{
    struct search search = {.address = address};

    dl_iterate_phdr(match_address, &search);
    return search.found;
}

static int read_unload_count(struct dl_phdr_info *module, size_t size, void *count)
{
    (void)size;
    *(uint64_t *)count = module->dlpi_subs;
    return 1;
}

uint64_t tc_modules_unloaded(void)
{
    uint64_t count = 0;

    dl_iterate_phdr(read_unload_count, &count);
    return count;
}

static const char *path_in_mapping(const char *line, uintptr_t address)
{
    char *rest;
    uintptr_t start = strtoul(line, &rest, 16);

    if (*rest != '-' || address < start || address >= strtoul(rest + 1, NULL, 16))
        return NULL;
    return strchr(line, '/');
}

/* The kernel's name for a mapped file, which holds whatever the current directory has become. */
static const char *mapped_path(uintptr_t address)
{
    static char block[4096], line[PATH_MAX + 128];
    const char *path = NULL;
    size_t length = 0;
    int maps = open("/proc/self/maps", O_RDONLY | O_CLOEXEC);

    if (maps < 0)
        return NULL;
    for (ssize_t got; !path && (got = read(maps, block, sizeof block)) > 0;)
        for (ssize_t i = 0; !path && i < got; i++) {
            if (block[i] == '\n') {
                line[length] = '\0';
                path = path_in_mapping(line, address);
                length = 0;
            } else if (length < sizeof line - 1) {
                line[length++] = block[i];
            }
        }
    close(maps);
    return path;
}

static uint32_t record_path(const struct dl_phdr_info *module)
{
    const char *name = module->dlpi_name;
    const char *path = name[0] == '/' ? name : mapped_path(extent_of(module).start);

    return tc_record_text(path ? path : name);
}

/* Fills in all but the path, and gives the hash by which this load of the module is known. */
static uint64_t identify(const struct dl_phdr_info *module, struct tc_module_blob *out)
{
    struct tc_module_blob blob = {.address = module->dlpi_addr};

    for (int i = 0; i < module->dlpi_phnum && blob.build_id_size == 0; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        // NOLINTNEXTLINE(performance-no-int-to-ptr)
        const void *notes = (const void *)(module->dlpi_addr + segment->p_vaddr);

        if (segment->p_type == PT_NOTE && tc_range_holds(extent_of(module), notes))
            blob.build_id_size =
                tc_find_build_id(notes, segment->p_memsz, segment->p_align, blob.build_id);
    }

    *out = blob;
    return tc_hash_bytes(tc_hash_bytes(TC_BLOB_MODULE, &blob, sizeof blob), module->dlpi_name,
                         strlen(module->dlpi_name));
}

static int count_if_recorded(struct dl_phdr_info *module, size_t size, void *count)
{
    struct tc_module_blob blob;

    (void)size;
    *(unsigned *)count += tc_id_cache_find(identify(module, &blob)) != 0;
    return 0;
}

bool tc_recorded_module_is_gone(void)
{
    unsigned recorded = atomic_load(&recorded_count), loaded = 0;

    dl_iterate_phdr(count_if_recorded, &loaded);
    return loaded < recorded;
}

static uint32_t module_id(const struct dl_phdr_info *module)
{
    struct tc_module_blob blob;
    uint64_t hash = identify(module, &blob);
    uint32_t id = tc_id_cache_find(hash);
    if (id != 0)
        return id;

    id = tc_id_cache_new_id();
    blob.path = record_path(module);
    if (id == 0 || !tc_record_blob(TC_BLOB_MODULE, id, &blob, sizeof blob))
        return 0;
    tc_id_cache_add(hash, id);
    atomic_fetch_add(&recorded_count, 1);
    return id;
}

struct description {
    void *const *addresses;
    struct tc_recorded_frame *frames;
    size_t count, left;
};

static int claim_frames(struct dl_phdr_info *module, size_t size, void *argument)
{
    struct description *job = argument;
    struct tc_address_range range = extent_of(module);
    uint32_t id = 0;

    (void)size;
    for (size_t i = 0; i < job->count; i++) {
        if (!tc_range_holds(range, job->addresses[i]))
            continue;
        id = id ? id : module_id(module);
        job->frames[i].module = id;
        job->frames[i].offset -= module->dlpi_addr;
        job->left--;
    }
    return job->left == 0;
}

void tc_describe_native_frames(void *const *addresses, size_t count,
                               struct tc_recorded_frame *frames)
{
    struct description job = {addresses, frames, count, count};

    /* One byte back is inside the call, and so on its line and not the next. */
    for (size_t i = 0; i < count; i++)
        frames[i] = (struct tc_recorded_frame){.kind = TC_RECORDED_NATIVE,
                                               .offset = (uintptr_t)addresses[i] - 1};
    dl_iterate_phdr(claim_frames, &job);
}
