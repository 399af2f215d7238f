/* The diff as JSON. Its fields are a promise: add to them, but never change or remove one. */
#include "cli/diff/diff.h"

static const struct {
    const char *status, *change;
} fates[] = {
    [TC_GONE] = {"gone", NULL},        [TC_FINAL_ONLY] = {"changed", "final_only"},
    [TC_FEWER] = {"changed", "fewer"}, [TC_CHEAPER] = {"changed", "cheaper"},
    [TC_MORE] = {"changed", "more"},   [TC_COSTLIER] = {"changed", "costlier"},
    [TC_NEW_SITE] = {"new", NULL},     [TC_UNCHANGED] = {"unchanged", NULL},
};

static void write_side(struct tc_json *json, const char *key, const struct tc_side *side)
{
    tc_json_open_object(json, key);
    tc_json_string(json, "input", side->path);
    tc_json_string(json, "evidence",
                   tc_evidence_name(tc_job_weakest_evidence(&side->job)->evidence));
    tc_json_bool(json, "complete", tc_job_is_complete(&side->job));
    tc_json_integer(json, "processes", (int64_t)side->job.count);
    tc_json_bool(json, "joined", tc_job_has_gains(&side->job));
    tc_json_integer(json, "run_ns", side->run_ns);
    tc_json_integer(json, "steps", side->steps > 0 ? side->steps : TC_UNKNOWN);
    tc_json_integer(json, "step_ns", side->step_ns);
    tc_json_integer(json, "mean_step_ns", side->mean_step_ns);
    tc_json_integer(json, "step_spread_ns", tc_step_spread_ns(side));
    tc_json_integer(json, "step_floor_ns", side->step_floor_ns);
    tc_json_string(json, "bound", tc_bound_name(side->bound));
    tc_json_integer(json, "syncs", side->waits);
    tc_json_integer(json, "joint_gain_ns", side->joint_gain_ns);
    tc_json_close_object(json);
}

static void write_site(struct tc_json *json, const char *key, const struct tc_site *site)
{
    if (!site) {
        tc_json_raw(json, key, "null");
        return;
    }
    tc_json_open_object(json, key);
    tc_json_site(json, site);
    tc_json_close_object(json);
}

static void write_change(struct tc_json *json, const struct tc_diff *diff,
                         const struct tc_change *change)
{
    tc_json_open_object(json, NULL);
    tc_json_string(json, "status", fates[change->fate].status);
    tc_json_string(json, "change", fates[change->fate].change);
    tc_json_integer(json, "moved_to",
                    change->moved_to ? change->moved_to - diff->changes.at : TC_UNKNOWN);
    write_site(json, "before", change->before);
    write_site(json, "after", change->after);
    tc_json_close_object(json);
}

static void write_lateness(struct tc_json *json, const char *key, const struct tc_side *side,
                           const struct tc_lateness *lateness)
{
    if (!lateness) {
        tc_json_raw(json, key, "null");
        return;
    }
    tc_json_open_object(json, key);
    tc_json_lateness(json, &side->job, lateness);
    tc_json_close_object(json);
}

static void write_late_change(struct tc_json *json, const struct tc_diff *diff,
                              const struct tc_late_change *change)
{
    tc_json_open_object(json, NULL);
    tc_json_string(json, "status", !change->after ? "gone" : change->before ? "unchanged" : "new");
    write_lateness(json, "before", &diff->before, change->before);
    write_lateness(json, "after", &diff->after, change->after);
    tc_json_close_object(json);
}

void tc_diff_write_json(const struct tc_diff *diff, FILE *out)
{
    static const char *const outcomes[] = {"same", "faster", "slower"};
    struct tc_json json = {.out = out, .indent_depth = 4};

    tc_json_open_object(&json, NULL);
    tc_json_string(&json, "schema", "tracecp.diff/1");
    tc_json_string(&json, "outcome", outcomes[diff->outcome]);
    tc_json_bool(&json, "comparable", diff->is_comparable);
    tc_json_string(&json, "compared_by", diff->by_step ? "step" : "run");
    tc_json_integer(&json, "achieved_gain_ns", diff->achieved_ns);
    tc_json_integer(&json, "noise_ns", diff->noise_ns);
    tc_json_bool(&json, "within_noise", diff->is_within_noise);
    tc_json_bool(&json, "mixed", diff->is_mixed);
    tc_json_integer(&json, "predicted_gain_ns", diff->predicted_ns);
    tc_json_integer(&json, "predicted_gain_low_ns", diff->predicted_low_ns);
    write_side(&json, "before", &diff->before);
    write_side(&json, "after", &diff->after);
    tc_json_open_array(&json, "findings");
    for (uint32_t i = 0; i < diff->changes.count; i++)
        write_change(&json, diff, &diff->changes.at[i]);
    tc_json_close_array(&json);
    tc_json_open_array(&json, "host_sites");
    for (uint32_t i = 0; i < diff->host_changes.count; i++)
        write_change(&json, diff, &diff->host_changes.at[i]);
    tc_json_close_array(&json);
    tc_json_open_array(&json, "lateness");
    for (uint32_t i = 0; i < diff->late_changes.count; i++)
        write_late_change(&json, diff, &diff->late_changes.at[i]);
    tc_json_close_array(&json);
    tc_json_open_array(&json, "warnings");
    for (uint32_t i = 0; i < diff->warnings.count; i++)
        tc_json_string(&json, NULL, diff->warnings.at[i]);
    tc_json_close_array(&json);
    tc_json_close_object(&json);
}
