/* Lets a program find the driver's device file, without which JAX does not try CUDA. */
#include <link.h>
#include <string.h>
#include <sys/stat.h>

#include "tests/sim/common/common.h"

/* The program's own libc, which sets the program's errno. */
static int (*programs_stat)(const char *path, struct stat *answer);

static int stat_with_device(const char *path, struct stat *answer)
{
    return programs_stat(path && strcmp(path, "/dev/nvidiactl") == 0 ? "/dev/null" : path, answer);
}

// NOLINTBEGIN(readability-non-const-parameter): the loader's signatures
SIM_EXPORT unsigned la_objopen(struct link_map *map, SIM_UNUSED Lmid_t space,
                               SIM_UNUSED uintptr_t *cookie)
{
    if (strstr(map->l_name, "/libc.so"))
        return LA_FLG_BINDTO;
    return !*map->l_name || strstr(map->l_name, "/libpython") ? LA_FLG_BINDFROM : 0;
}

SIM_EXPORT uintptr_t la_symbind64(Elf64_Sym *symbol, SIM_UNUSED unsigned index,
                                  SIM_UNUSED uintptr_t *from, SIM_UNUSED uintptr_t *to,
                                  SIM_UNUSED unsigned *flags, const char *name)
{
    if (strcmp(name, "stat64") != 0)
        return symbol->st_value;
    memcpy((void *)&programs_stat, &symbol->st_value, sizeof programs_stat);
    return (uintptr_t)stat_with_device;
}
// NOLINTEND(readability-non-const-parameter)
