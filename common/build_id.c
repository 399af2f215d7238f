#include "common/build_id.h"

#include <elf.h>
#include <string.h>

#include "common/array.h"

uint32_t tc_find_build_id(const void *notes, size_t size, size_t alignment,
                          uint8_t id[TC_BUILD_ID_SIZE])
{
    const char *bytes = notes;
    size_t mask = alignment == 8 ? 7 : 3;
    Elf64_Nhdr note;

    for (size_t at = 0; at + sizeof note <= size;) {
        memcpy(&note, bytes + at, sizeof note);
        size_t name = at + sizeof note;
        size_t value = (name + note.n_namesz + mask) & ~mask;

        if (value + note.n_descsz > size)
            break;
        if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof "GNU" &&
            memcmp(bytes + name, "GNU", sizeof "GNU") == 0) {
            uint32_t kept = TC_MIN(note.n_descsz, TC_BUILD_ID_SIZE);
            memcpy(id, bytes + value, kept);
            return kept;
        }
        at = (value + note.n_descsz + mask) & ~mask;
    }
    return 0;
}
