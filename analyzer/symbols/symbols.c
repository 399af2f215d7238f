#include "analyzer/symbols/symbols.h"

#include <stdlib.h>

#include "common/array.h"

static int compare_places(const void *left, const void *right)
{
    const struct tc_place *a = left, *b = right;

    if (a->module != b->module)
        return a->module < b->module ? -1 : 1;
    return (a->offset > b->offset) - (a->offset < b->offset);
}

void tc_symbols_sort_places(struct tc_symbols *symbols)
{
    struct tc_place *places = symbols->places.at;
    uint32_t kept = 1;

    if (symbols->places.count == 0)
        return;
    qsort(places, symbols->places.count, sizeof *places, compare_places);
    for (uint32_t i = 1; i < symbols->places.count; i++)
        if (compare_places(&places[kept - 1], &places[i]) != 0)
            places[kept++] = places[i];
    symbols->places.count = kept;
}

void tc_symbols_add_place(struct tc_symbols *symbols, uint32_t module, uint64_t offset)
{
    if (!TC_PUSH(symbols->places, (struct tc_place){offset, module, TC_NONE, false}))
        symbols->trace->out_of_memory = true;
}

struct tc_place *tc_symbols_find(const struct tc_symbols *symbols, uint32_t module, uint64_t offset)
{
    struct tc_place wanted = {.offset = offset, .module = module};

    if (symbols->places.count == 0)
        return NULL;
    return bsearch(&wanted, symbols->places.at, symbols->places.count, sizeof wanted,
                   compare_places);
}

void tc_symbols_push(struct tc_symbols *symbols, struct tc_place *place, struct tc_symbol symbol)
{
    symbol.caller = place->symbol;
    if (TC_PUSH(symbols->all, symbol))
        place->symbol = symbols->all.count - 1;
    else
        symbols->trace->out_of_memory = true;
}

void tc_symbols_free(struct tc_symbols *symbols)
{
    free(symbols->all.at);
    free(symbols->places.at);
}

uint32_t tc_places_from(struct tc_places places, uint64_t offset)
{
    uint32_t low = 0, high = places.count;

    while (low < high) {
        uint32_t middle = low + (high - low) / 2;

        if (places.at[middle].offset < offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
