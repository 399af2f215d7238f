/* Sorting and selection, against the C library's qsort. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include "common/sort.h"
#include "tracecp/trace.h"

#include <cmocka.h>

#define MOST 300
#define LONG 20000

static int by_name(const void *a, const void *b, void *context)
{
    (void)context;
    return TC_ORDER(((const struct tc_span *)a)->name, ((const struct tc_span *)b)->name);
}

static int by_start_then_name(const void *left, const void *right, void *context)
{
    const struct tc_span *a = left, *b = right;

    return a->start_ns != b->start_ns ? TC_ORDER(a->start_ns, b->start_ns) : by_name(a, b, context);
}

static void every_length_and_many_ties(void **state)
{
    struct tc_pool pool = {0};

    (void)state;
    for (uint32_t count = 1; count <= MOST; count++) {
        struct tc_span ours[MOST], theirs[MOST];
        int64_t starts[MOST];

        for (uint32_t i = 0; i < count; i++) {
            starts[i] = (int64_t)((i * 2654435761U >> 8) % (1 + count % 50)) - 20;
            ours[i] = theirs[i] = (struct tc_span){.start_ns = starts[i], .name = count - i};
        }
        tc_sort_by_time(&pool, ours, count, sizeof *ours, by_name, NULL);
        tc_sort(theirs, count, sizeof *theirs, by_start_then_name, NULL);
        for (uint32_t i = 0; i < count; i++)
            assert_int_equal(ours[i].name, theirs[i].name);
        assert_int_equal(tc_median(starts, count), theirs[(count - 1) / 2].start_ns);
    }
    assert_null(pool.blocks);
}

/* As recordings give them: neighbours swapped, and then some from all over. */
static void nearly_in_order_with_strays(void **state)
{
    static struct tc_span ours[LONG], theirs[LONG];
    struct tc_pool pool = {0};

    (void)state;
    for (uint32_t strays = 0; strays < LONG; strays = strays * 4 + 1) {
        for (uint32_t i = 0; i < LONG; i++)
            ours[i] = theirs[i] = (struct tc_span){
                .start_ns = i + strays < LONG ? (i ^ 1) / 3 : (i * 2654435761U >> 8) % (LONG / 3),
                .name = i ^ 5};
        tc_sort_by_time(&pool, ours, LONG, sizeof *ours, by_name, NULL);
        tc_sort(theirs, LONG, sizeof *theirs, by_start_then_name, NULL);
        for (uint32_t i = 0; i < LONG; i++)
            assert_int_equal(ours[i].name, theirs[i].name);
    }
    assert_null(pool.blocks);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_length_and_many_ties),
                                       cmocka_unit_test(nearly_in_order_with_strays)};

    return cmocka_run_group_tests_name("sort", tests, NULL, NULL);
}
