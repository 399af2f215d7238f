/* Numbers sequences of texts and numbers: equal sequences, and only those, get the same label. */
#ifndef TRACECP_CLI_SITES_LABELS_H
#define TRACECP_CLI_SITES_LABELS_H

#include <string.h>

#include "common/pool.h"

#define TC_EMPTY_LABEL 0

struct tc_labels {
    struct tc_pool *pool;
    struct tc_interner *texts;
    struct tc_map *numbers;
};

static inline struct tc_labels tc_labels_in(struct tc_pool *pool)
{
    return (struct tc_labels){pool, tc_pool_interner(pool), tc_pool_map(pool)};
}

static inline uint32_t tc_label_number(struct tc_labels labels, uint32_t start, uint32_t number)
{
    return 1 + tc_pool_number(labels.pool, labels.numbers, tc_pair(start, number));
}

/* NULL is a text of its own. */
static inline uint32_t tc_label_text(struct tc_labels labels, uint32_t start, const char *text)
{
    return tc_label_number(labels, start,
                           text ? tc_pool_intern(labels.pool, labels.texts, text, strlen(text))
                                : TC_NONE);
}

#endif
