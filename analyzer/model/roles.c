#include "tracecp/calls.h"

#include <stdbool.h>
#include <string.h>

struct known_call {
    const char *name;
    size_t length;
    enum tc_role role;
};

static const struct known_call known_calls[] = {
#define TC_CALL(way, symbol, role, ...) {#symbol, sizeof #symbol - 1, TC_ROLE_##role},
#define TC_OTHER(name, role) {#name, sizeof #name - 1, TC_ROLE_##role},
#include "tracecp/calls.def"
};

static bool is_suffix(const char *word, size_t length)
{
    if (length == 4 && (memcmp(word, "ptsz", 4) == 0 || memcmp(word, "ptds", 4) == 0))
        return true;
    return length > 1 && word[0] == 'v' && strspn(word + 1, "0123456789") == length - 1;
}

size_t tc_call_base_name(const char **name)
{
    *name += strspn(*name, "_");
    const char *end = *name + strlen(*name);
    for (;;) {
        const char *mark = memrchr(*name, '_', (size_t)(end - *name));
        if (!mark || !is_suffix(mark + 1, (size_t)(end - mark - 1)))
            return (size_t)(end - *name);
        end = mark;
    }
}

enum tc_role tc_role_of(const char *name)
{
    size_t length = tc_call_base_name(&name);
    for (size_t i = 0; i < sizeof known_calls / sizeof *known_calls; i++) {
        const struct known_call *known = &known_calls[i];
        if (known->length >= length &&
            (known->name[length] == '\0' || known->name[length] == '_') &&
            memcmp(known->name, name, length) == 0)
            return length ? known->role : TC_ROLE_UNKNOWN;
    }
    return TC_ROLE_UNKNOWN;
}
