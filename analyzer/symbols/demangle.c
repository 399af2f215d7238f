#include "analyzer/symbols/demangle.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "analyzer/location/text.h"
#include "common/private_library.h"

#define MAX_OUTLINE 512
#define MAX_TEMPLATE_ARGUMENTS 80

static bool is_digit(char letter)
{
    return letter >= '0' && letter <= '9';
}

/*
 * The leading identifiers of a mangled name, which tell whose function it is. This serves without
 * the C++ library, and for the names of over 1,024 characters that it refuses.
 */
static char *outline(const char *mangled)
{
    const char *at = mangled + 2 + strspn(mangled + 2, "ZNKVROL");
    bool is_nested = memchr(mangled, 'N', (size_t)(at - mangled));
    char name[MAX_OUTLINE] = "";
    size_t length = 0;

    if (tc_starts_with(at, "St")) {
        length = (size_t)snprintf(name, sizeof name, "std");
        at += 2;
    }
    while (is_digit(*at)) {
        char *start;
        size_t size = strtoul(at, &start, 10);

        if (size > strlen(start) || length + size + sizeof "::<...>" > sizeof name)
            return NULL;
        length += (size_t)snprintf(name + length, sizeof name - length, "%s%.*s",
                                   length > 0 ? "::" : "", (int)size, start);
        at = start + size;
        if (!is_nested)
            break;
        at += *at == 'L';
    }
    if (length > 0 && *at == 'I')
        (void)snprintf(name + length, sizeof name - length, "<...>");
    return length > 0 ? strdup(name) : NULL;
}

/* The caller frees it. NULL if the name is not a C++ one. */
static char *demangled(struct tc_demangler *demangler, const char *name)
{
    int status;

    if (!tc_starts_with(name, "_Z"))
        return NULL;
    if (!demangler->looked_for_library) {
        void *library = tc_open_private_library("libstdc++.so.6");

        if (library)
            tc_bind_function(library, "__cxa_demangle", &demangler->demangle);
        demangler->looked_for_library = true;
    }
    char *whole = demangler->demangle ? demangler->demangle(name, NULL, NULL, &status) : NULL;
    return whole ? whole : outline(name);
}

/* Brackets in an operator's name are not brackets. Gives the length of such a name, or 0. */
static size_t operator_length(const char *start, const char *at)
{
    const size_t word = strlen("operator");

    if (!tc_starts_with(at, "operator") || (at > start && at[-1] != ':' && at[-1] != ' '))
        return 0;
    if (tc_starts_with(at + word, "()"))
        return word + 2;
    if (at[word] == ' ')
        return word + strcspn(at + word, "(<");
    size_t length = word + strspn(at + word, "<>=!+-*/%&|^~[],");
    return length + (at[length] == ' ');
}

static size_t group_length(const char *at)
{
    size_t length = 0;
    int depth = 0;

    do {
        if (tc_starts_with(at + length, "->"))
            length++;
        else if (strchr("(<{[", at[length]))
            depth++;
        else if (strchr(")>}]", at[length]))
            depth--;
    } while (at[++length] && depth > 0);
    return length;
}

/* In place, drops the result type, the parameters, and template arguments that are long. */
static void shorten(char *name)
{
    char *out = name;

    for (const char *at = name; *at;) {
        size_t length = operator_length(name, at);

        if (length == 0)
            length = strchr("(<{[", *at) ? group_length(at) : 1;
        if (*at == ' ') {
            out = name;
        } else if (*at == '(' && !tc_starts_with(at, "(anonymous namespace)")) {
            length += tc_starts_with(at + length, " const") ? strlen(" const") : 0;
            if (!tc_starts_with(at + length, "::") && !tc_starts_with(name, "decltype") &&
                out > name)
                break;
        } else if (*at == '<' && length > MAX_TEMPLATE_ARGUMENTS) {
            out = mempcpy(out, "<...>", strlen("<...>"));
        } else if (!tc_starts_with(at, "[abi:")) {
            out = (char *)memmove(out, at, length) + length;
        }
        at += length;
    }
    *out = '\0';
}

static uint32_t remember(struct tc_trace *trace, struct tc_map *known, uint32_t mangled,
                         uint32_t name)
{
    if (name == TC_NONE || !tc_map_put(known, mangled, name))
        trace->out_of_memory = true;
    return name;
}

uint32_t tc_kernel_name(struct tc_demangler *demangler, uint32_t mangled)
{
    uint32_t name = tc_map_get(&demangler->kernels, mangled);

    if (name != TC_NONE || mangled == TC_NONE)
        return name;
    char *whole = demangled(demangler, tc_trace_text(demangler->trace, mangled));
    name = whole ? tc_trace_intern(demangler->trace, whole) : mangled;
    free(whole);
    return remember(demangler->trace, &demangler->kernels, mangled, name);
}

uint32_t tc_function_name(struct tc_demangler *demangler, uint32_t mangled)
{
    uint32_t name = tc_map_get(&demangler->functions, mangled);

    if (name != TC_NONE || mangled == TC_NONE)
        return name;
    const char *text = tc_trace_text(demangler->trace, mangled);
    char *whole = demangled(demangler, text);
    if (whole)
        shorten(whole);
    /* GCC names the parts and copies of a C function "solve.cold" and "solve.constprop.0". */
    size_t plain_length = text[0] && !strchr(text, '<') ? 1 + strcspn(text + 1, ".") : strlen(text);
    name = whole && whole[0] ? tc_trace_intern(demangler->trace, whole)
                             : tc_trace_intern_bytes(demangler->trace, text, plain_length);
    free(whole);
    return remember(demangler->trace, &demangler->functions, mangled, name);
}

void tc_demangler_free(struct tc_demangler *demangler)
{
    tc_map_free(&demangler->kernels);
    tc_map_free(&demangler->functions);
}
