#include "inputs/catalog.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/escape.h"

#define MOST_NOTES_TOLD 20
#define DIGITS "0123456789"

static bool keeps_latest;

static size_t readers_at_once = 1;

void tc_inputs_share_cores(size_t readers)
{
    readers_at_once = TC_MAX(readers, 1);
}

size_t tc_cores_for_an_input(void)
{
    cpu_set_t cores;

    if (sched_getaffinity(0, sizeof cores, &cores) != 0)
        return 1;
    return TC_MAX((size_t)CPU_COUNT(&cores) / readers_at_once, 1);
}

void tc_inputs_keep_latest(void)
{
    keeps_latest = true;
}

bool tc_catalog_append(struct tc_catalog *catalog, struct tc_input input,
                       struct tc_input_facts facts)
{
    struct tc_input *at = reallocarray(catalog->at, catalog->count + 1, sizeof input);

    if (!at)
        return false;
    catalog->at = at;
    struct tc_input_facts *all = reallocarray(catalog->facts, catalog->count + 1, sizeof facts);
    if (!all)
        return false;
    catalog->facts = all;
    input.path = strdup(input.path);
    if (!input.path)
        return false;
    at[catalog->count] = input;
    all[catalog->count++] = facts;
    return true;
}

bool tc_catalog_note(struct tc_catalog *catalog, const char *text, bool is_missed)
{
    struct tc_input_note note = {strdup(text), is_missed};

    if (note.text && TC_PUSH(catalog->notes, note))
        return true;
    free(note.text);
    return false;
}

const char *tc_catalog_best_note(const struct tc_catalog *catalog, uint32_t first)
{
    for (uint32_t i = first; i < catalog->notes.count; i++)
        if (catalog->notes.at[i].is_missed)
            return catalog->notes.at[i].text;
    return first < catalog->notes.count ? catalog->notes.at[first].text : NULL;
}

void tc_catalog_free(struct tc_catalog *catalog)
{
    tc_inputs_free(&(struct tc_inputs){catalog->at, catalog->count});
    for (uint32_t i = 0; i < catalog->notes.count; i++)
        free(catalog->notes.at[i].text);
    free(catalog->facts);
    free(catalog->notes.at);
    *catalog = (struct tc_catalog){0};
}

bool tc_catalog_pass_over(struct tc_catalog *catalog, size_t index, const struct tc_error *cause)
{
    catalog->facts[index].is_left_out =
        catalog->facts[index].is_optional && tc_catalog_note(catalog, cause->message, true);
    return catalog->facts[index].is_left_out;
}

bool tc_catalog_add_processes(struct tc_catalog *catalog, struct tc_error *error)
{
    for (size_t i = 0, count = catalog->count; i < count; i++) {
        struct tc_input input = catalog->at[i];
        struct tc_input_facts known = catalog->facts[i];
        struct tc_input_facts facts = {
            .bytes = known.bytes, .is_optional = known.is_optional, .rank = -1};

        catalog->facts[i].processes_to_add = 0;
        for (input.process = 1; input.process <= known.processes_to_add; input.process++)
            if (!tc_catalog_append(catalog, input, facts))
                return tc_fail(error, "%s: out of memory", input.path);
    }
    return true;
}

/* As rank0.json and rank1.json are, which the user has numbered as processes. */
static bool differ_only_in_numbers(const char *a, const char *b)
{
    if (strcmp(a, b) == 0)
        return false;
    while (*a && *b) {
        size_t a_digits = strspn(a, DIGITS), b_digits = strspn(b, DIGITS);

        if (a_digits && b_digits) {
            a += a_digits;
            b += b_digits;
        } else if (*a++ != *b++) {
            return false;
        }
    }
    return *a == *b;
}

static bool leave_out_copies(struct tc_catalog *catalog)
{
    for (size_t i = 0; i < catalog->count; i++) {
        struct tc_input_facts *facts = &catalog->facts[i];

        for (size_t k = 0; k < i && facts->fingerprint && !facts->is_left_out; k++) {
            struct tc_error note;

            if (catalog->facts[k].fingerprint != facts->fingerprint ||
                differ_only_in_numbers(catalog->at[i].path, catalog->at[k].path))
                continue;
            facts->is_left_out = true;
            tc_fail(&note, "%s: the same trace as %s", catalog->at[i].path, catalog->at[k].path);
            if (!tc_catalog_note(catalog, note.message, false))
                return false;
        }
    }
    return true;
}

static void tell_notes(const struct tc_catalog *catalog)
{
    uint32_t told = 0;

    for (int missed = 1; missed >= 0; missed--) {
        for (uint32_t i = 0; i < catalog->notes.count && told < MOST_NOTES_TOLD; i++) {
            if (catalog->notes.at[i].is_missed != missed)
                continue;
            fputs("tracecp: left out ", stderr);
            tc_put_terminal_text(stderr, catalog->notes.at[i].text);
            fputc('\n', stderr);
            told++;
        }
    }
    if (told < catalog->notes.count)
        fprintf(stderr, "tracecp: left out %u more\n", catalog->notes.count - told);
}

bool tc_catalog_settle(struct tc_catalog *catalog, struct tc_error *error)
{
    bool has_any = false;

    if (!leave_out_copies(catalog) || !tc_catalog_find_runs(catalog))
        return tc_fail(error, "not enough memory");
    for (size_t i = 0; i < catalog->count; i++) {
        catalog->facts[i].is_left_out |= keeps_latest && catalog->facts[i].age > 0;
        has_any |= !catalog->facts[i].is_left_out;
    }
    if (keeps_latest)
        catalog->run_count = 1;
    if (!has_any)
        return tc_fail(error, "%s",
                       catalog->notes.count ? tc_catalog_best_note(catalog, 0) : "no input");
    tell_notes(catalog);
    return true;
}

static bool survey_from(struct tc_catalog *catalog, size_t first, struct tc_error *error)
{
    for (size_t i = first; i < catalog->count; i++) {
        /* A pipe can be read only once, and any other lone input can show nothing new. */
        if (catalog->count == 1 &&
            (catalog->at[i].source != TC_SOURCE_KINETO || !catalog->facts[i].bytes))
            continue;
        struct tc_trace *trace = tc_catalog_survey(catalog, i, error);
        if (!trace && !tc_catalog_pass_over(catalog, i, error))
            return false;
        tc_trace_free(trace);
    }
    return true;
}

static bool hand_over(struct tc_catalog *catalog, struct tc_inputs *inputs)
{
    struct tc_input *at = reallocarray(inputs->at, inputs->count + catalog->count + 1, sizeof *at);

    if (!at)
        return false;
    inputs->at = at;
    for (size_t i = 0; i < catalog->count; i++) {
        if (!catalog->facts[i].is_left_out) {
            at[inputs->count++] = catalog->at[i];
            catalog->at[i].path = NULL;
        }
    }
    return true;
}

bool tc_inputs_find(struct tc_inputs *inputs, const char *path, struct tc_error *error)
{
    struct tc_catalog found = {0};
    bool ok = tc_catalog_search(&found, path, error) && survey_from(&found, 0, error);
    size_t surveyed = found.count;

    ok = ok && tc_catalog_add_processes(&found, error) && survey_from(&found, surveyed, error) &&
         tc_catalog_settle(&found, error);
    ok = ok && (hand_over(&found, inputs) || tc_fail(error, "%s: out of memory", path));
    tc_catalog_free(&found);
    return ok;
}

void tc_inputs_free(struct tc_inputs *inputs)
{
    for (size_t i = 0; i < inputs->count; i++)
        free(inputs->at[i].path);
    free(inputs->at);
    *inputs = (struct tc_inputs){0};
}
