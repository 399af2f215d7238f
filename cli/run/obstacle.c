#include "cli/run/obstacle.h"

#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#define MOST_INTERPRETERS 5 /* as the kernel follows them */

extern const ElfW(Ehdr) __ehdr_start; // NOLINT(*-reserved-identifier,cert-dcl*): the linker's name

static bool is_program(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

static bool find_on_path(const char *name, char *path)
{
    const char *folders = getenv("PATH") ? getenv("PATH") : "/bin:/usr/bin";

    if (strchr(name, '/'))
        return snprintf(path, PATH_MAX, "%s", name) < PATH_MAX && is_program(path);
    for (;; folders++) {
        int length = (int)strcspn(folders, ":");

        if (snprintf(path, PATH_MAX, "%.*s%s%s", length, folders, length ? "/" : "", name) <
                PATH_MAX &&
            is_program(path))
            return true;
        folders += length;
        if (!*folders)
            return false;
    }
}

/* Replaces a script's path with its interpreter's. */
static bool follow_script(char *path)
{
    char line[256] = "";
    FILE *file = fopen(path, "re");

    if (!file)
        return false;
    bool is_script = fgets(line, sizeof line, file) && sscanf(line, "#! %255s", path) == 1;
    fclose(file);
    return is_script && is_program(path);
}

/* The loader then ignores LD_PRELOAD, and takes it out of the environment. */
static const char *privilege_of(const char *path)
{
    struct stat status;
    struct statvfs mount;

    if (stat(path, &status) != 0 || statvfs(path, &mount) != 0 || mount.f_flag & ST_NOSUID ||
        prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1)
        return NULL;
    if (status.st_mode & S_ISUID && status.st_uid != getuid())
        return "is setuid, so the loader drops LD_PRELOAD; start tracecp under it, or as its owner";
    if (status.st_mode & S_ISGID && status.st_mode & S_IXGRP && status.st_gid != getgid())
        return "is setgid, so the loader drops LD_PRELOAD; start tracecp under it, or in its group";
    if (getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0)
        return "has file capabilities, so the loader drops LD_PRELOAD; a plain copy has none";
    return NULL;
}

/* The loader itself has no interpreter either, but unlike a static program it has a soname. */
static bool has_soname(int file, const ElfW(Phdr) * dynamic)
{
    ElfW(Dyn) entry;

    for (size_t at = 0; at < dynamic->p_filesz; at += sizeof entry) {
        if (pread(file, &entry, sizeof entry, (off_t)(dynamic->p_offset + at)) != sizeof entry)
            break;
        if (entry.d_tag == DT_SONAME)
            return true;
    }
    return false;
}

static void examine_elf(int file, struct tc_obstacle *obstacle)
{
    ElfW(Ehdr) header;
    ElfW(Phdr) segment, dynamic = {0};
    char loader[PATH_MAX] = "";

    if (pread(file, &header, sizeof header, 0) != sizeof header ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return;
    if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != __ehdr_start.e_machine) {
        obstacle->reason = "is built for another processor than libtracecp.so, so it is not traced";
        return;
    }
    for (size_t i = 0; i < header.e_phnum; i++) {
        if (pread(file, &segment, sizeof segment, (off_t)(header.e_phoff + i * sizeof segment)) !=
                sizeof segment ||
            (segment.p_type == PT_INTERP &&
             pread(file, loader, sizeof loader - 1, (off_t)segment.p_offset) <= 0))
            return;
        if (segment.p_type == PT_DYNAMIC)
            dynamic = segment;
    }
    obstacle->is_fatal = strstr(loader, "ld-musl");
    if (obstacle->is_fatal)
        obstacle->reason = "uses musl, and libtracecp.so needs glibc, so it runs untraced";
    else if (!loader[0] && !has_soname(file, &dynamic))
        obstacle->reason =
            "is statically linked, so LD_PRELOAD reaches only the programs that it starts";
}

struct tc_obstacle tc_find_obstacle(const char *program)
{
    struct tc_obstacle obstacle = {0};

    if (!find_on_path(program, obstacle.file))
        return obstacle;
    for (int i = 0; i < MOST_INTERPRETERS && follow_script(obstacle.file); i++)
        continue;
    int file = is_program(obstacle.file) ? open(obstacle.file, O_RDONLY | O_CLOEXEC) : -1;
    if (file >= 0) {
        examine_elf(file, &obstacle);
        close(file);
    }
    if (!obstacle.reason)
        obstacle.reason = privilege_of(obstacle.file);
    return obstacle;
}
