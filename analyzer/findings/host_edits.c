/* The run as it would be after a change that removed some waits and altered some host sites. */
#include <string.h>

#include "analyzer/findings/host_findings.h"
#include "analyzer/findings/stopwatch.h"

struct editing {
    struct tc_stopwatch watch;
    const struct tc_site_map *sites;
    double *savings; /* by doing: the share of its time that goes */
};

static int64_t delay_when_edited(uint32_t node, const struct tc_edge *edge, void *context)
{
    const struct editing *editing = context;
    const struct tc_host_time *host = editing->sites->host;
    double delay = (double)tc_edge_delay(edge);

    if (tc_removing_site(editing->sites, node, edge) != TC_NONE)
        return TC_UNKNOWN;
    if (!host->first_piece || delay <= 0 || !tc_edge_is_between_calls(host->graph, node, edge))
        return tc_edge_delay(edge);
    for (uint32_t i = host->first_piece[node]; i < host->first_piece[node + 1]; i++) {
        const struct tc_stretch *piece = &host->pieces.at[i];

        delay -= editing->savings[piece->tag] * (double)(piece->end_ns - piece->start_ns);
    }
    return (int64_t)TC_MIN(TC_MAX(delay, 0), (double)TC_TIME_LIMIT / 4);
}

void tc_replay_host_edits(const struct tc_host_work *work, const struct tc_site_map *sites,
                          const struct tc_options *options)
{
    const struct tc_host_time *host = work->host;
    struct editing editing = {.sites = sites, TC_NEW(work->scratch, double, host->doings.count)};

    for (uint32_t i = 0; i < host->doings.count; i++)
        for (uint32_t k = 0; k < options->host_edit_count; k++)
            if (strcmp(host->site_keys.at[host->doings.at[i].site], options->host_edits[k].site) ==
                0)
                editing.savings[i] = 1 - options->host_edits[k].factor;
    struct tc_saving saving =
        tc_time_replay(&editing.watch, host->graph, work->report, delay_when_edited);

    work->report->edited_gain_ns = saving.run_ns;
    work->report->edited_steps_gain_ns = saving.steps_ns;
}
