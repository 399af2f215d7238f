#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>
#include <dwarf.h>
#include <elfutils/libdw.h>
#define UNW_LOCAL_ONLY
#include <libunwind.h>

#include "analyzer/symbols/demangle.h"
#include "analyzer/symbols/libdw_api.h"
#include "common/array.h"
#include "preload/stack/libunwind_api.h"

#define SAME_FUNCTION(result, name, ...)                                                        \
    _Static_assert(__builtin_types_compatible_p(__typeof__(dwarf_##name), result(__VA_ARGS__)), \
                   "dwarf_" #name);
TC_LIBDW_FUNCTIONS(SAME_FUNCTION)

#define QUOTED(name) #name
#define EXPANDED(name) QUOTED(name)

static void our_declarations_are_those_of_libdw(void **state)
{
    (void)state;
    assert_int_equal(sizeof(struct tc_dwarf_die), sizeof(Dwarf_Die));
    assert_int_equal(sizeof(struct tc_dwarf_attribute), sizeof(Dwarf_Attribute));
    assert_int_equal(TC_DWARF_C_READ, DWARF_C_READ);
    assert_int_equal(TC_DW_TAG_INLINED_SUBROUTINE, DW_TAG_inlined_subroutine);
    assert_int_equal(TC_DW_TAG_SUBPROGRAM, DW_TAG_subprogram);
    assert_int_equal(TC_DW_AT_NAME, DW_AT_name);
    assert_int_equal(TC_DW_AT_COMP_DIR, DW_AT_comp_dir);
    assert_int_equal(TC_DW_AT_CALL_FILE, DW_AT_call_file);
    assert_int_equal(TC_DW_AT_CALL_LINE, DW_AT_call_line);
    assert_int_equal(TC_DW_AT_LINKAGE_NAME, DW_AT_linkage_name);
    assert_int_equal(TC_DW_AT_MIPS_LINKAGE_NAME, DW_AT_MIPS_linkage_name);
}

static void our_declarations_are_those_of_libunwind(void **state)
{
    unw_accessors_t theirs;
    struct tc_unw_accessors ours;

    (void)state;
    assert_true(
        __builtin_types_compatible_p(__typeof__(ours.access_mem), __typeof__(theirs.access_mem)));
    assert_int_equal(offsetof(struct tc_unw_accessors, access_mem),
                     offsetof(unw_accessors_t, access_mem));
    assert_int_equal(TC_UNW_EUNSPEC, UNW_EUNSPEC);
    assert_string_equal(TC_UNW_GET_ACCESSORS, EXPANDED(unw_get_accessors));
    assert_string_equal(TC_UNW_LOCAL_ADDR_SPACE, EXPANDED(unw_local_addr_space));
}

static void check_name(uint32_t (*demangle)(struct tc_demangler *, uint32_t), const char *mangled,
                       const char *expected, bool with_library)
{
    struct tc_demangler demangler = {.trace = tc_trace_new(TC_SOURCE_TRACECP),
                                     .looked_for_library = !with_library};
    uint32_t name = demangle(&demangler, tc_trace_intern(demangler.trace, mangled));

    assert_string_equal(tc_trace_text(demangler.trace, name), expected);
    tc_demangler_free(&demangler);
    tc_trace_free(demangler.trace);
}

static void functions_are_named_without_their_signatures(void **state)
{
    static const char *const cases[][2] = {
        {"main", "main"},
        {"solve.constprop.0", "solve"},
        {"_Z5solvePfi.cold", "solve"},
        {"_ZN2fd5scaleIfEEvPT_", "fd::scale<float>"},
        {"_ZNK4Grid4normEv", "Grid::norm"},
        {"_ZN12_GLOBAL__N_14stepEv", "(anonymous namespace)::step"},
        {"_ZZ4mainENKUliE_clEi", "main::{lambda(int)#1}::operator()"},
        {"_ZZNK4Grid3runEvENKUlvE_clEv", "Grid::run::{lambda()#1}::operator()"},
        {"_ZNK3RefcviEv", "Ref::operator int"},
        {"_ZlsRSoRK4Grid", "operator<<"},
        {"_ZN4GridixEi", "Grid::operator[]"},
        {"_Z4nameB5cxx11v", "name"},
        {"_Z3sumIiEDTplfp_fp_ET_", "sum<int>"},
        {"_Z4makeIiESt4pairIT_jEv", "make<int>"},
        {"_Z", "_Z"},
        {"_ZN99x", "_ZN99x"},
        {"", ""},
    };

    (void)state;
    for (size_t i = 0; i < TC_LENGTH(cases); i++)
        check_name(tc_function_name, cases[i][0], cases[i][1], true);
}

static void kernels_keep_their_signatures(void **state)
{
    (void)state;
    check_name(tc_kernel_name, "_Z5scaleIfEvPT_i", "void scale<float>(float*, int)", true);
    check_name(tc_kernel_name, "triton_fused_0.1", "triton_fused_0.1", true);
}

static void a_name_too_long_for_the_library_still_tells_whose_it_is(void **state)
{
    char name[4096] = "_ZN6thrust6reduceI";
    size_t length = strlen(name);

    (void)state;
    memset(name + length, 'i', 3000);
    (void)snprintf(name + length + 3000, 8, "EEvv");
    check_name(tc_function_name, name, "thrust::reduce<...>", true);
    check_name(tc_function_name, "_ZN2at4_ops4item4callERKNS_6TensorE", "at::_ops::item::call",
               false);
    check_name(tc_function_name, "_Z5solve4Grid", "solve", false);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(our_declarations_are_those_of_libdw),
        cmocka_unit_test(our_declarations_are_those_of_libunwind),
        cmocka_unit_test(functions_are_named_without_their_signatures),
        cmocka_unit_test(kernels_keep_their_signatures),
        cmocka_unit_test(a_name_too_long_for_the_library_still_tells_whose_it_is),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
