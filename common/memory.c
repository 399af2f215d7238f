#include "common/memory.h"

#include <limits.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "common/array.h"

#define UNLIMITED UINT64_MAX
#define KIB 1024
#define SMALLEST_HUGE_BLOCK ((size_t)16 << 20)

/* The rest of the first line that starts with `label`; false if there is none. */
static bool read_line(const char *path, const char *label, char *rest, size_t size)
{
    FILE *file = fopen(path, "re");
    char line[PATH_MAX];
    bool found = false;

    while (file && !found && fgets(line, sizeof line, file))
        found = strncmp(line, label, strlen(label)) == 0;
    if (found)
        snprintf(rest, size, "%.*s", (int)strcspn(line + strlen(label), "\n"),
                 line + strlen(label));
    if (file)
        fclose(file);
    return found;
}

static uint64_t read_number(const char *folder, const char *name, const char *label,
                            uint64_t otherwise)
{
    char path[PATH_MAX], text[64], *end;

    if (snprintf(path, sizeof path, "%s/%s", folder, name) >= (int)sizeof path ||
        !read_line(path, label, text, sizeof text))
        return otherwise;
    uint64_t number = strtoull(text, &end, 10);
    return end == text ? otherwise : number;
}

static uint64_t room(uint64_t limit, uint64_t used)
{
    return limit - TC_MIN(used, limit);
}

/* Only anonymous memory counts as used: the page cache gives way. */
static uint64_t spare_in_control_groups(void)
{
    static const char root[] = "/sys/fs/cgroup", first_version[] = "/sys/fs/cgroup/memory";
    char folder[PATH_MAX] = "/sys/fs/cgroup";
    uint64_t spare =
        room(read_number(first_version, "memory.stat", "hierarchical_memory_limit ", UNLIMITED),
             read_number(first_version, "memory.stat", "total_rss ", 0));

    read_line("/proc/self/cgroup", "0::", folder + strlen(root), sizeof folder - strlen(root));
    for (; strlen(folder) >= strlen(root); *strrchr(folder, '/') = '\0')
        spare = TC_MIN(spare, room(read_number(folder, "memory.max", "", UNLIMITED),
                                   read_number(folder, "memory.stat", "anon ", 0)));
    return spare;
}

uint64_t tc_spare_memory(void)
{
    uint64_t machine = read_number("/proc", "meminfo", "MemAvailable:", UNLIMITED / KIB) * KIB;
    uint64_t groups = spare_in_control_groups(), own = UNLIMITED;
    struct rlimit limit;

    if (getrlimit(RLIMIT_AS, &limit) == 0)
        own = room(limit.rlim_cur, read_number("/proc/self", "status", "VmSize:", 0) * KIB);
    return TC_MIN(machine, TC_MIN(groups, own));
}

bool tc_has_own_memory_limit(void)
{
    struct rlimit address_space, data;

    return (getrlimit(RLIMIT_AS, &address_space) == 0 && address_space.rlim_cur != RLIM_INFINITY) ||
           (getrlimit(RLIMIT_DATA, &data) == 0 && data.rlim_cur != RLIM_INFINITY);
}

void tc_prefer_huge_pages(void *block, size_t size)
{
    if (size < SMALLEST_HUGE_BLOCK)
        return;
    /* The whole mapping, with malloc's header and padding: realloc cannot move one that is split.
     */
    size_t lead = (uintptr_t)block % (uintptr_t)getpagesize();
    madvise((char *)block - lead, lead + malloc_usable_size(block), MADV_HUGEPAGE);
}
