/* The check as JSON. Its fields are a promise: add to them, but never change or remove one. */
#include "cli/check/check.h"
#include "common/format.h"

static const char *const result_names[] = {"pass", "undecided", "fail"};

static void write_amount(struct tc_json *json, const char *key, enum tc_limit_kind kind,
                         double amount)
{
    if (amount >= 0 && (kind == TC_LIMIT_SYNCS_PER_STEP || tc_limit_is_percent(kind)))
        tc_json_raw(json, key, tc_decimal(amount).text);
    else
        tc_json_integer(json, key, amount < 0 ? TC_UNKNOWN : (int64_t)amount);
}

static void write_limit(struct tc_json *json, enum tc_limit_kind kind, const struct tc_limit *limit)
{
    static const char *const names[TC_LIMIT_KINDS] = {
        "syncs_per_step",    "syncs",        "gain_percent",      "gain_ns",
        "host_gain_percent", "host_gain_ns", "late_gain_percent", "late_gain_ns",
        "worth_fixing"};

    tc_json_open_object(json, NULL);
    tc_json_string(json, "name", names[kind]);
    write_amount(json, "limit", kind, limit->most);
    write_amount(json, "value", kind, limit->value);
    tc_json_string(json, "result", result_names[limit->result]);
    tc_json_string(json, "text", limit->text);
    tc_json_close_object(json);
}

static void write_other_culprits(struct tc_json *json, const struct tc_check *check)
{
    tc_json_open_array(json, "host_sites");
    for (uint32_t i = 0; i < check->costly_host_sites.count; i++) {
        tc_json_open_object(json, NULL);
        tc_json_site(json, &check->costly_host_sites.at[i]);
        tc_json_close_object(json);
    }
    tc_json_close_array(json);
    tc_json_open_array(json, "lateness");
    for (uint32_t i = 0; i < check->costly_lateness.count; i++) {
        tc_json_open_object(json, NULL);
        tc_json_lateness(json, &check->job, check->costly_lateness.at[i]);
        tc_json_close_object(json);
    }
    tc_json_close_array(json);
}

void tc_check_write_json(const struct tc_check *check, FILE *out)
{
    struct tc_json json = {.out = out, .indent_depth = 4};
    int64_t steps = tc_job_steps(&check->job);

    tc_json_open_object(&json, NULL);
    tc_json_string(&json, "schema", "tracecp.check/1");
    tc_json_string(&json, "result", result_names[check->result]);
    tc_json_string(&json, "evidence",
                   tc_evidence_name(tc_job_weakest_evidence(&check->job)->evidence));
    tc_json_bool(&json, "complete", tc_job_is_complete(&check->job));
    tc_json_integer(&json, "processes", (int64_t)check->job.count);
    tc_json_bool(&json, "joined", tc_job_has_gains(&check->job));
    tc_json_integer(&json, "steps", steps > 0 ? steps : TC_UNKNOWN);
    tc_json_string(&json, "range", check->options.range);
    tc_json_open_array(&json, "limits");
    for (enum tc_limit_kind kind = 0; kind < TC_LIMIT_KINDS; kind++)
        if (check->limits[kind].is_set)
            write_limit(&json, kind, &check->limits[kind]);
    tc_json_close_array(&json);
    tc_json_open_array(&json, "findings");
    for (size_t i = 0; i < check->job.finding_count; i++) {
        tc_json_open_object(&json, NULL);
        tc_json_site(&json, &check->sites[i]);
        tc_json_bool(&json, "fails", tc_is_to_blame(check, &check->sites[i]));
        tc_json_close_object(&json);
    }
    tc_json_close_array(&json);
    write_other_culprits(&json, check);
    tc_json_open_array(&json, "warnings");
    for (uint32_t i = 0; i < check->warnings.count; i++)
        tc_json_string(&json, NULL, check->warnings.at[i]);
    tc_json_close_array(&json);
    tc_json_close_object(&json);
}
