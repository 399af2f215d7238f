/* The check as SARIF 2.1.0, which code hosts show on the lines of a pull request. */
#include <inttypes.h>
#include <string.h>

#include "cli/check/check.h"
#include "cli/check/repository.h"
#include "common/sort.h"
#include "tracecp/report_parts.h"
#include "tracecp/version.h"

#define SCHEMA                                                            \
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/" \
    "sarif-schema-2.1.0.json"
#define ROOT_ID "SRCROOT"

#define HOST_SITE_RULE TC_FINDING_KIND_COUNT

static const struct {
    const char *summary, *help;
} rules[] = {
    [TC_SCALAR_READBACK] = {"The host waits to read a small value from the GPU",
                            "Keep the value on the device, read it less often, or read it late."},
    [TC_BLOCKING_COPY] = {"The host waits for a copy",
                          "Copy asynchronously with pinned memory, and wait where it is used."},
    [TC_PAGEABLE_COPY] = {"An asynchronous copy blocks because its memory is pageable",
                          "Pin the host memory."},
    [TC_EXPLICIT_SYNC] = {"The host synchronizes with the GPU",
                          "Let streams and events keep the order, and wait only for a result."},
    [TC_IMPLICIT_SYNC] = {"A call such as cudaFree waits for the GPU",
                          "Move the call out of the loop, or use its stream-ordered form."},
    [TC_POLLING] = {"A loop of queries waits for the GPU",
                    "Submit the next work before polling, or order it on the device."},
    [HOST_SITE_RULE] = {"The GPU waits for this host code",
                        "Make it faster, run it less often, or move it off the launching thread."},
};

static const char *rule_name(enum tc_finding_kind kind)
{
    return kind == HOST_SITE_RULE ? "host_site" : tc_finding_kind_name(kind);
}

struct writer {
    struct tc_json json;
    const struct tc_check *check;
    const struct tc_site *sites; /* the waits, or else the host sites */
    uint64_t *identities;        /* by site */
    uint32_t *numbers;           /* by site: its place among those of its identity, from 1 */
};

/* In a SARIF message, brackets make links and braces make placeholders. */
static void write_message(struct writer *writer, const char *key, const char *text)
{
    char *escaped = TC_NEW(writer->check->pool, char, 2 * strlen(text) + 1), *at = escaped;

    for (; *text; *at++ = *text++)
        if (strchr("[]\\{}", *text))
            *at++ = *text == '{' ? '{' : *text == '}' ? '}' : '\\';
    tc_json_open_object(&writer->json, key);
    tc_json_string(&writer->json, "text", escaped);
    tc_json_close_object(&writer->json);
}

static void write_uri(struct writer *writer, const char *path)
{
    static const char plain[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-._~/";
    char *uri = TC_NEW(writer->check->pool, char, 3 * strlen(path) + sizeof "file://");
    char *at = stpcpy(uri, *path == '/' ? "file://" : "");

    for (; *path; path++)
        at += snprintf(at, sizeof "%FF", strchr(plain, *path) ? "%c" : "%%%02X",
                       (unsigned char)*path);
    tc_json_string(&writer->json, "uri", uri);
}

static void write_location(struct writer *writer, const struct tc_place *place)
{
    const struct tc_check *check = writer->check;
    struct tc_json *json = &writer->json;
    /* GitHub refuses a result that has no file, so the binary or the input stands in. */
    struct tc_place stand_in = {.file = place->module ? place->module : check->paths[0]};
    const char *path = tc_path_from_root(check->pool, check->root, place->file ? place : &stand_in);
    uint32_t line = place->line ? place->line : place->definition_line;

    tc_json_open_object(json, NULL);
    tc_json_open_object(json, "physicalLocation");
    tc_json_open_object(json, "artifactLocation");
    write_uri(writer, path);
    if (*path != '/')
        tc_json_string(json, "uriBaseId", ROOT_ID);
    tc_json_close_object(json);
    if (place->file && line > 0) {
        tc_json_open_object(json, "region");
        tc_json_integer(json, "startLine", line);
        tc_json_close_object(json);
    }
    tc_json_close_object(json);
    if (place->function) {
        tc_json_open_array(json, "logicalLocations");
        tc_json_open_object(json, NULL);
        tc_json_string(json, "fullyQualifiedName", place->function);
        tc_json_string(json, "kind", "function");
        tc_json_close_object(json);
        tc_json_close_array(json);
    }
    tc_json_close_object(json);
}

/* FNV-1a, and never the analyzer's own hash: code hosts keep these values across our releases. */
static uint64_t identity_of(const struct tc_check *check, const struct tc_finding *finding)
{
    const struct tc_place *place = &finding->place;
    const char *parts[] = {rule_name(finding->kind),
                           tc_direction_name(finding->direction),
                           tc_operation_of(finding),
                           place->file ? tc_portable_path(check->pool, check->root, place)
                                       : tc_home_of(place),
                           place->function,
                           place->source,
                           finding->library.function,
                           tc_is_place(place) ? NULL : finding->range};
    uint64_t hash = UINT64_C(0xcbf29ce484222325);

    for (size_t i = 0; i < TC_LENGTH(parts); i++) {
        const char *part = parts[i] ? parts[i] : "";
        for (size_t k = 0, length = strlen(part); k <= length; k++)
            hash = (hash ^ (unsigned char)part[k]) * UINT64_C(0x100000001b3);
    }
    return hash;
}

static int by_identity(const void *left, const void *right, void *context)
{
    const struct writer *writer = context;
    uint32_t i = *(const uint32_t *)left, k = *(const uint32_t *)right;
    const struct tc_finding *a = writer->sites[i].finding, *b = writer->sites[k].finding;
    int64_t at_a = tc_position_of(&a->place), at_b = tc_position_of(&b->place);

    if (writer->identities[i] != writer->identities[k])
        return TC_ORDER(writer->identities[i], writer->identities[k]);
    return at_a != at_b ? TC_ORDER(at_a, at_b) : strcmp(a->site, b->site);
}

/* A fingerprint holds no line number, so sites that look alike are numbered in their order. */
static void identify_sites(struct writer *writer, const struct tc_site *sites, uint32_t count)
{
    const struct tc_check *check = writer->check;
    uint32_t *order = TC_NEW(check->pool, uint32_t, count);

    writer->sites = sites;
    writer->identities = TC_NEW(check->pool, uint64_t, count);
    writer->numbers = TC_NEW(check->pool, uint32_t, count);
    for (uint32_t i = 0; i < count; i++) {
        writer->identities[i] = identity_of(check, sites[i].finding);
        order[i] = i;
    }
    tc_sort(order, count, sizeof *order, by_identity, writer);
    for (uint32_t i = 0; i < count; i++) {
        bool is_alike = i > 0 && writer->identities[order[i]] == writer->identities[order[i - 1]];
        writer->numbers[order[i]] = is_alike ? writer->numbers[order[i - 1]] + 1 : 1;
    }
}

static void write_fingerprint(struct writer *writer, size_t index)
{
    char text[48];

    snprintf(text, sizeof text, "%016" PRIx64 ":%" PRIu32, writer->identities[index],
             writer->numbers[index]);
    tc_json_open_object(&writer->json, "partialFingerprints");
    tc_json_string(&writer->json, "tracecpSite/v1", text);
    tc_json_close_object(&writer->json);
}

static const char *message_of(const struct tc_check *check, const struct tc_site *site)
{
    const struct tc_finding *finding = site->finding;
    bool has_line = finding->place.file && finding->place.line;

    return tc_pool_format(
        check->pool, "%s%s%s makes the host wait %s %s (%s). %s %s", tc_what(finding).text,
        has_line ? "" : ", somewhere in ",
        has_line ? "" : tc_pool_format(check->pool, "%s,", tc_where(finding, 120).text),
        tc_count(site->merged->count).text, tc_plural(site->merged->count, "time", "times"),
        tc_evidence_label(site->merged->report), tc_check_describe(check, site), finding->remedy);
}

static void write_result(struct writer *writer, size_t index)
{
    const struct tc_site *site = &writer->check->sites[index];
    struct tc_json *json = &writer->json;

    tc_json_open_object(json, NULL);
    tc_json_string(json, "ruleId", tc_finding_kind_name(site->finding->kind));
    tc_json_integer(json, "ruleIndex", site->finding->kind);
    tc_json_string(json, "level", tc_is_to_blame(writer->check, site) ? "error" : "warning");
    write_message(writer, "message", message_of(writer->check, site));
    tc_json_open_array(json, "locations");
    write_location(writer, &site->finding->place);
    tc_json_close_array(json);
    write_fingerprint(writer, index);
    tc_json_integer(json, "occurrenceCount", site->merged->count);
    tc_json_open_object(json, "properties");
    tc_json_integer(json, "blocked_ns", site->merged->blocked_ns.median);
    tc_json_integer(json, "gain_ns", site->merged->gain_ns.median);
    tc_json_close_object(json);
    tc_json_close_object(json);
}

static void write_host_result(struct writer *writer, size_t index)
{
    const struct tc_site *site = &writer->sites[index];
    const struct tc_host_site *host = site->host->site;
    struct tc_json *json = &writer->json;

    tc_json_open_object(json, NULL);
    tc_json_string(json, "ruleId", rule_name(HOST_SITE_RULE));
    tc_json_integer(json, "ruleIndex", HOST_SITE_RULE);
    tc_json_string(json, "level", "error");
    write_message(writer, "message",
                  tc_pool_format(writer->check->pool, "%s: %s (%s). It costs %s. %s",
                                 tc_host_where(host, 120).text, tc_host_what(host),
                                 tc_evidence_label(site->host->report),
                                 tc_host_site_gain_text(&writer->check->job, site).text,
                                 host->advice));
    tc_json_open_array(json, "locations");
    write_location(writer, &host->place);
    tc_json_close_array(json);
    write_fingerprint(writer, index);
    tc_json_close_object(json);
}

static void write_tool(struct writer *writer)
{
    struct tc_json *json = &writer->json;

    tc_json_open_object(json, "tool");
    tc_json_open_object(json, "driver");
    tc_json_string(json, "name", "tracecp");
    tc_json_string(json, "version", TC_VERSION);
    tc_json_open_array(json, "rules");
    for (enum tc_finding_kind kind = 0; kind < TC_LENGTH(rules); kind++) {
        tc_json_open_object(json, NULL);
        tc_json_string(json, "id", rule_name(kind));
        write_message(writer, "shortDescription", rules[kind].summary);
        write_message(writer, "fullDescription", rules[kind].summary);
        write_message(writer, "help", rules[kind].help);
        tc_json_close_object(json);
    }
    tc_json_close_array(json);
    tc_json_close_object(json);
    tc_json_close_object(json);
}

static void write_notification(struct writer *writer, const char *level, const char *text)
{
    tc_json_open_object(&writer->json, NULL);
    tc_json_string(&writer->json, "level", level);
    write_message(writer, "message", text);
    tc_json_close_object(&writer->json);
}

static void write_invocation(struct writer *writer)
{
    const struct tc_check *check = writer->check;
    struct tc_json *json = &writer->json;

    tc_json_open_array(json, "invocations");
    tc_json_open_object(json, NULL);
    tc_json_bool(json, "executionSuccessful", check->result != TC_UNDECIDED);
    tc_json_open_array(json, "toolExecutionNotifications");
    for (int kind = 0; kind < TC_LIMIT_KINDS; kind++)
        if (check->limits[kind].is_set)
            write_notification(writer,
                               check->limits[kind].result == TC_UNDECIDED ? "warning" : "note",
                               check->limits[kind].text);
    for (uint32_t i = 0; i < check->costly_lateness.count; i++)
        write_notification(writer, "note",
                           tc_pool_format(check->pool, "%s. %s",
                                          check->costly_lateness.at[i]->title,
                                          check->costly_lateness.at[i]->reason));
    for (uint32_t i = 0; i < check->warnings.count; i++)
        write_notification(writer, "warning", check->warnings.at[i]);
    tc_json_close_array(json);
    tc_json_close_object(json);
    tc_json_close_array(json);
}

static void write_run(struct writer *writer)
{
    const struct tc_check *check = writer->check;
    struct tc_json *json = &writer->json;

    tc_json_open_object(json, NULL);
    write_tool(writer);
    write_invocation(writer);
    tc_json_open_object(json, "originalUriBaseIds");
    tc_json_open_object(json, ROOT_ID);
    write_uri(writer, tc_pool_format(check->pool, "%s/", check->root));
    tc_json_close_object(json);
    tc_json_close_object(json);
    tc_json_open_array(json, "results");
    identify_sites(writer, check->sites, (uint32_t)check->job.finding_count);
    for (size_t i = 0; i < check->job.finding_count; i++)
        if (tc_is_shown(check, &check->sites[i]))
            write_result(writer, i);
    identify_sites(writer, check->costly_host_sites.at, check->costly_host_sites.count);
    for (uint32_t i = 0; i < check->costly_host_sites.count; i++)
        write_host_result(writer, i);
    tc_json_close_array(json);
    tc_json_close_object(json);
}

void tc_check_write_sarif(const struct tc_check *check, FILE *out)
{
    struct writer writer = {{.out = out, .indent_depth = 6}, .check = check};

    tc_json_open_object(&writer.json, NULL);
    tc_json_string(&writer.json, "$schema", SCHEMA);
    tc_json_string(&writer.json, "version", "2.1.0");
    tc_json_open_array(&writer.json, "runs");
    write_run(&writer);
    tc_json_close_array(&writer.json);
    tc_json_close_object(&writer.json);
}
