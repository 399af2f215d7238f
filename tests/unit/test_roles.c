#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "tracecp/calls.h"

static void every_row_has_its_role(void **state)
{
    (void)state;
#define TC_CALL(way, symbol, role, ...) assert_int_equal(tc_role_of(#symbol), TC_ROLE_##role);
#define TC_OTHER(name, role) assert_int_equal(tc_role_of(#name), TC_ROLE_##role);
#include "tracecp/calls.def"
}

static void suffixes_are_ignored(void **state)
{
    (void)state;
    assert_int_equal(tc_role_of("cudaMemcpyAsync_ptsz_v7000"), TC_ROLE_COPY_ASYNC);
    assert_int_equal(tc_role_of("cuMemcpyDtoH_v2_ptds"), TC_ROLE_COPY);
    assert_int_equal(tc_role_of("cuMemcpyDtoH"), TC_ROLE_COPY);
    assert_int_equal(tc_role_of("__cudaLaunchKernel_v13000"), TC_ROLE_LAUNCH);
    assert_int_equal(tc_role_of("cudaStreamGetCaptureInfo_v2_v11030"), TC_ROLE_INERT);
}

static void near_misses_are_unknown(void **state)
{
    (void)state;
    const char *names[] = {"", "_", "_v2", "cuda", "cudaMemcp", "cudaFree_", "cudaFree_v2x"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        assert_int_equal(tc_role_of(names[i]), TC_ROLE_UNKNOWN);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_row_has_its_role),
        cmocka_unit_test(suffixes_are_ignored),
        cmocka_unit_test(near_misses_are_unknown),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
