/* Pairs the sites of an earlier list with those of a later one, each with at most one. */
#ifndef TRACECP_CLI_SITES_PAIRING_H
#define TRACECP_CLI_SITES_PAIRING_H

#include "cli/sites/sites.h"

struct tc_pairable {
    const char *home; /* the sites of one file tend to move together */
    int64_t position;
    const char *key;  /* orders the sites of one position; may be NULL */
    uint32_t partner; /* TC_NONE so far */

    /* Labels, set for each test, which spare it from trying every pair. */
    uint32_t bucket; /* only sites of one bucket can pass; TC_NONE for a site that takes no part */
    uint32_t look;   /* the test treats the sites of one bucket and look alike */
};

struct tc_pairing {
    struct tc_pool *pool;
    struct tc_pairable *earlier, *later;
    uint32_t earlier_count, later_count;
};

struct tc_pairable *tc_pairables_of(struct tc_pool *pool, const struct tc_site *sites,
                                    size_t count);

typedef bool tc_pair_test(uint32_t earlier, uint32_t later, const void *context);

/*
 * Pairs those that are still free and pass the test; call it with the strictest test first. Sites
 * that the test cannot tell apart keep their order and, as far as they can, their distances.
 */
void tc_pair_sites(const struct tc_pairing *pairing, tc_pair_test *fits, const void *context);

/* For a test that no label can narrow: splits a bucket with very many looks by the sites' order. */
void tc_split_crowded_buckets(const struct tc_pairing *pairing);

#endif
