/* What to do about a finding, and the experiment that would confirm its gain. */
#include <string.h>

#include "analyzer/findings/findings.h"
#include "analyzer/findings/library_fixes.h"
#include "analyzer/findings/remedies.h"
#include "analyzer/location/text.h"
#include "common/format.h"

#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
#define LONGEST_NAME 32

/* Many small copies from an idle device: what costs is their number, not the waiting. */
static bool should_batch(const struct tc_report *report, const struct tc_finding *finding)
{
    return tc_finding_is_copy(finding->kind) && finding->count >= TC_FEWEST_TO_BATCH &&
           finding->idle_count * 3 > finding->count * 2 &&
           report->evidence != TC_EVIDENCE_HOST_ONLY &&
           finding->blocked_ns / finding->count < TC_LONGEST_TO_BATCH_NS;
}

static const char *batch_remedy(const struct tc_report *report, const struct tc_finding *finding)
{
    bool is_between_kernels = finding->count <= report->counts.kernels;
    const char *how = finding->in_pytorch ? " (of the whole tensor, or after torch.stack)" : "";
    const char *saved =
        finding->enclosing_ns == TC_UNKNOWN
            ? ""
            : tc_pool_format(report->pool, " That also saves most of the %s spent in %s.",
                             tc_duration(finding->enclosing_ns).text, finding->operation);

    return tc_pool_format(report->pool,
                          "%s of the calls found the device idle, so the cost is in their number: "
                          "batch them into one copy%s%s.%s",
                          tc_percent(finding->idle_count, finding->count).text, how,
                          is_between_kernels ? ", or make one only every Nth iteration" : "",
                          saved);
}

static bool precedes_host_work(const struct tc_report *report, const struct tc_finding *finding)
{
    return TC_MIN(finding->blocked_ns, report->window_ns - finding->worst_end_ns) >
           tc_report_net_ns(report) / 10 + TC_MS;
}

/* Whether a PyTorch operator waits for reasons of its own, as linalg.inv does to check for errors.
 */
static bool is_inside_operator(const struct tc_finding *finding)
{
    static const char *const transfers[] = {
        "aten::item", "aten::is_nonzero", "aten::_local_scalar_dense",
        "aten::to",   "aten::_to_copy",   "aten::copy_"};

    if (!finding->in_pytorch || !finding->operation ||
        tc_starts_with(finding->operation, "torch.cuda."))
        return false;
    if (!tc_finding_is_copy(finding->kind))
        return true;
    for (size_t i = 0; i < TC_LENGTH(transfers); i++)
        if (strcmp(finding->operation, transfers[i]) == 0)
            return false;
    /* An upload is of the user's own argument, which they can put on the device. */
    return finding->direction != TC_HOST_TO_DEVICE &&
           tc_starts_with(finding->operation, "aten::") && !tc_depends_on_shape(finding);
}

/* Only a plain word is taken from a path, so that it is text in every output. */
static const char *library_name(struct tc_pool *pool, const struct tc_place *author)
{
    const char *path = author->module ? author->module : author->file;
    const char *name = tc_import_path(path);

    if (name == path && author->module)
        name = tc_starts_with(tc_base_name(path), "lib") ? tc_base_name(path) : NULL;
    size_t length = name ? strspn(name, NAME_LETTERS) : 0;

    if (length == 0 || length > LONGEST_NAME || !strchr("/.", name[length]))
        return "a library";
    return tc_pool_format(pool, "%.*s", (int)length, name);
}

static const char *indirect_remedy(struct tc_pool *pool, const struct tc_finding *finding)
{
    const char *what = "sync", *how = "Look for a setting that avoids it";

    if (finding->kind == TC_SCALAR_READBACK) {
        what = "read-back";
    } else if (finding->kind == TC_POLLING) {
        what = "loop of queries";
    } else if (finding->kind == TC_IMPLICIT_SYNC) {
        what = finding->role == TC_ROLE_MEMSET ? "memset" : "free";
        if (!finding->author && finding->role != TC_ROLE_MEMSET)
            return "PyTorch frees its cache, and waits, when memory runs short. Use less, or set "
                   "PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True.";
    } else if (finding->kind != TC_EXPLICIT_SYNC) {
        what = "copy";
        if (finding->kind == TC_PAGEABLE_COPY)
            how = "It blocks on pageable memory: if the data is yours, pass it pinned";
        else if (finding->direction == TC_HOST_TO_DEVICE)
            how = "If the data is yours, pass it already on the device";
    }
    if (!finding->author)
        return tc_pool_format(pool,
                              "This %s is inside the operator. Look for an argument or another "
                              "operator that avoids it, or call it less often.",
                              what);
    return tc_pool_format(pool,
                          "This %s is inside %s. %s, or call that code less often. Otherwise the "
                          "fix belongs in the library.",
                          what, library_name(pool, finding->author), how);
}

static const char *general_remedy(const struct tc_report *report, const struct tc_finding *finding,
                                  const struct tc_remedy *remedy)
{
    const char *command = report->run.command ? report->run.command : "";
    const char *program = tc_pool_format(report->pool, "%.*s", (int)strcspn(command, " "), command);
    bool has_no_stack = finding->stack_depth == 0;
    const char *text = remedy->in_cuda;

    if (finding->in_pytorch)
        text = remedy->in_pytorch;
    else if (finding->in_python ||
             (has_no_stack && tc_starts_with(tc_base_name(program), "python")))
        text = remedy->in_python;
    if (has_no_stack && finding->kind == TC_EXPLICIT_SYNC)
        return tc_pool_format(report->pool, "If you wrote this sync, remove it%s",
                              strchr(text, ':'));
    return text;
}

static void advise_on_fix(const struct tc_report *report, struct tc_finding *finding)
{
    const struct tc_library_fix *fix = tc_library_fix_for(finding);
    const char *experiment;

    if (fix && fix->remedy) {
        finding->remedy = fix->pinning && !finding->pinned
                              ? tc_pool_format(report->pool, "%s %s", fix->remedy, fix->pinning)
                              : fix->remedy;
        experiment = fix->experiment ? fix->experiment : "make that change";
    } else if (!fix && finding->role != TC_ROLE_LAUNCH &&
               (finding->author || is_inside_operator(finding))) {
        finding->remedy = indirect_remedy(report->pool, finding);
        experiment = "make a tenth of the calls";
    } else if (should_batch(report, finding)) {
        finding->remedy = batch_remedy(report, finding);
        experiment = "make a tenth of the calls";
    } else {
        const struct tc_remedy *remedy = tc_remedy_for(finding);

        finding->remedy = general_remedy(report, finding, remedy);
        experiment = remedy->experiment;
    }
    finding->experiment =
        tc_pool_format(report->pool, "To confirm, %s and compare run times.", experiment);
}

static void advise(const struct tc_report *report, struct tc_finding *finding)
{
    /* Any killed program stops in some call. One that hung stops in the site's longest. */
    if (finding->unfinished &&
        (finding->count == 1 || finding->worst_end_ns >= report->window_ns)) {
        finding->remedy = "This call had not returned when the recording ended. If the program "
                          "hung, look at the work submitted before it.";
        finding->experiment = "To confirm which, run with CUDA_LAUNCH_BLOCKING=1.";
    } else if (finding->final_count == finding->count && precedes_host_work(report, finding)) {
        finding->remedy = tc_pool_format(
            report->pool,
            "No more device work follows this wait, but %s of host time does. Move whatever of "
            "that does not need the result in front of the wait.",
            tc_duration(report->window_ns - finding->worst_end_ns).text);
        finding->experiment = "To confirm, move the wait to the end and compare run times.";
    } else if (finding->final_count == finding->count) {
        finding->remedy =
            "Nothing to fix: no more work follows this wait, so it only collects the result.";
        finding->experiment = finding->author || is_inside_operator(finding)
                                  ? "Without it the device would finish no sooner."
                                  : "To confirm, remove it: the device finishes no sooner.";
    } else {
        advise_on_fix(report, finding);
    }
}

void tc_advise(struct tc_report *report)
{
    struct tc_pool *scratch = tc_pool_within(report->pool);
    struct tc_interner *texts = tc_pool_interner(scratch);
    const char **remedies = TC_NEW(scratch, const char *, report->findings.count);

    for (uint32_t i = 0; i < report->findings.count; i++) {
        struct tc_finding *finding = &report->findings.at[i];

        advise(report, finding);
        /* Reports tell repeated advice by its address. */
        uint32_t number = tc_pool_intern(scratch, texts, finding->remedy, strlen(finding->remedy));
        if (!remedies[number])
            remedies[number] = finding->remedy;
        finding->remedy = remedies[number];
    }
    tc_pool_release(report->pool, scratch);
}
