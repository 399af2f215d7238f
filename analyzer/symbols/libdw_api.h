/* The little of libdw that is used, so that building needs none of it. */
#ifndef TRACECP_SYMBOLS_LIBDW_API_H
#define TRACECP_SYMBOLS_LIBDW_API_H

#include <stddef.h>
#include <stdint.h>

/* With elfutils/libdw.h included before, a test can hold these declarations against its own. */
#ifndef _LIBDW_H
typedef struct Dwarf Dwarf;
typedef struct Dwarf_CU Dwarf_CU;
typedef struct Dwarf_Line_s Dwarf_Line;
typedef struct Dwarf_Files_s Dwarf_Files;
typedef struct tc_dwarf_die Dwarf_Die;
typedef struct tc_dwarf_attribute Dwarf_Attribute;
typedef unsigned Dwarf_Cmd;
#endif

struct tc_dwarf_die {
    void *opaque[4];
};

struct tc_dwarf_attribute {
    void *opaque[3];
};

enum {
    TC_DWARF_C_READ = 0,
    TC_DW_TAG_INLINED_SUBROUTINE = 0x1d,
    TC_DW_TAG_SUBPROGRAM = 0x2e,
    TC_DW_AT_NAME = 0x03,
    TC_DW_AT_COMP_DIR = 0x1b,
    TC_DW_AT_CALL_FILE = 0x58,
    TC_DW_AT_CALL_LINE = 0x59,
    TC_DW_AT_LINKAGE_NAME = 0x6e,
    TC_DW_AT_MIPS_LINKAGE_NAME = 0x2007
};

/* None of these fetches anything: libdw's debuginfod client is behind its dwfl_ functions. */
// clang-format off
#define TC_LIBDW_FUNCTIONS(X)                                                                     \
    X(Dwarf *, begin, int, Dwarf_Cmd)                                                             \
    X(int, end, Dwarf *)                                                                          \
    X(int, get_units, Dwarf *, Dwarf_CU *, Dwarf_CU **, uint16_t *, uint8_t *, Dwarf_Die *,       \
      Dwarf_Die *)                                                                                \
    X(int, child, Dwarf_Die *, Dwarf_Die *)                                                       \
    X(int, siblingof, Dwarf_Die *, Dwarf_Die *)                                                   \
    X(int, tag, Dwarf_Die *)                                                                      \
    X(ptrdiff_t, ranges, Dwarf_Die *, ptrdiff_t, uint64_t *, uint64_t *, uint64_t *)              \
    X(Dwarf_Attribute *, attr_integrate, Dwarf_Die *, unsigned, Dwarf_Attribute *)                \
    X(const char *, formstring, Dwarf_Attribute *)                                                \
    X(int, formudata, Dwarf_Attribute *, uint64_t *)                                              \
    X(int, getsrcfiles, Dwarf_Die *, Dwarf_Files **, size_t *)                                    \
    X(const char *, filesrc, Dwarf_Files *, size_t, uint64_t *, uint64_t *)                       \
    X(Dwarf_Line *, getsrc_die, Dwarf_Die *, uint64_t)                                            \
    X(int, lineno, Dwarf_Line *, int *)                                                           \
    X(const char *, linesrc, Dwarf_Line *, uint64_t *, uint64_t *)
// clang-format on

#endif
