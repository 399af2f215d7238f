#ifndef TRACECP_COMMON_SORT_H
#define TRACECP_COMMON_SORT_H

#include "common/pool.h"

#define TC_ORDER(a, b) (((a) > (b)) - ((a) < (b)))

typedef int tc_compare(const void *a, const void *b, void *context);

/*
 * Sorts items  that begin with an int64_t, by that and then by `break_tie`.
 * Unlike qsort it takes linear time on nearly sorted input, which is what recordings hold.
 */
void tc_sort_by_time(struct tc_pool *pool, void *items, uint32_t count, size_t size,
                     tc_compare *break_tie, void *context);

/* qsort_r, but quick on what is in order already, and safe on an empty array. */
void tc_sort(void *items, size_t count, size_t size, tc_compare *compare, void *context);

/* NULL comes first. */
int tc_compare_text(const char *a, const char *b);

/* Counting from 0. Reorders the values. */
int64_t tc_nth_smallest(int64_t *values, size_t count, size_t place);
/* The lower median of at least one value. Reorders them. */
int64_t tc_median(int64_t *values, size_t count);

#endif
