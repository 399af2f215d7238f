#include "common/interner.h"

#include <stdlib.h>
#include <string.h>

#include "common/array.h"

static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * UINT64_C(0xff51afd7ed558ccd);
    return hash ^ hash >> 29;
}

static uint64_t hash_of(const char *bytes, size_t length)
{
    uint64_t hash = mix(0, length), word;

    for (; length >= sizeof word; bytes += sizeof word, length -= sizeof word) {
        memcpy(&word, bytes, sizeof word);
        hash = mix(hash, word);
    }
    word = 0;
    memcpy(&word, bytes, length);
    return mix(hash, word);
}

/* Strings whose hashes collide take the next free key, which this leaves in `hash`. */
static uint32_t find(const struct tc_interner *interner, const void *bytes, size_t length,
                     uint64_t *hash)
{
    uint32_t found;

    for (*hash = hash_of(bytes, length); (found = tc_map_get(&interner->by_hash, *hash)) != TC_NONE;
         ++*hash) {
        const struct tc_interned *item = &interner->items.at[found];
        if (item->length == length && memcmp(item->bytes, bytes, length) == 0)
            break;
    }
    return found;
}

uint32_t tc_interned(const struct tc_interner *interner, const void *bytes, size_t length)
{
    uint64_t hash;

    return find(interner, bytes, length, &hash);
}

uint32_t tc_intern(struct tc_interner *interner, const void *bytes, size_t length)
{
    uint64_t hash;
    uint32_t found = find(interner, bytes, length, &hash);

    if (found != TC_NONE)
        return found;
    uint32_t index = interner->items.count;
    char *copy = malloc(length + 1);
    if (!copy || !TC_PUSH(interner->items, (struct tc_interned){copy, length})) {
        free(copy);
        return TC_NONE;
    }
    memcpy(copy, bytes, length);
    copy[length] = '\0';
    return tc_map_put(&interner->by_hash, hash, index) ? index : TC_NONE;
}

void tc_interner_free(struct tc_interner *interner)
{
    for (uint32_t i = 0; i < interner->items.count; i++)
        free(interner->items.at[i].bytes);
    free(interner->items.at);
    tc_map_free(&interner->by_hash);
    *interner = (struct tc_interner){0};
}
