/* The processes of a job that is running on this machine, reached through their recordings. */
#ifndef TRACECP_CLI_LIVE_PROCESSES_H
#define TRACECP_CLI_LIVE_PROCESSES_H

#include "common/array.h"
#include "common/error.h"
#include "tracecp/recording.h"

struct tc_live_process {
    char *path;                         /* of its recording */
    struct tc_recording_header *header; /* mapped, and shared with the process */
    bool is_running;
    uint32_t *served, asked; /* while it owes an answer */
    int64_t last_sign_ns;    /* its `alive_ns`, as last seen */
};

typedef TC_ARRAY(struct tc_live_process) tc_live_job;

/*
 * Finds the caller's own processes under a folder: those that run, of which there must be one, and
 * those that ended while these ran. Either way, tc_live_job_free() follows.
 */
bool tc_find_live_job(tc_live_job *job, const char *folder, struct tc_error *error);
void tc_live_job_free(tc_live_job *job);

/* Between these two, TRACECP_KEEP drops nothing that the snapshot is to have. */
void tc_ask_for_snapshot(struct tc_live_process *process);
void tc_release_snapshot(struct tc_live_process *process);

/* Gives whether that changes anything. */
bool tc_ask_to_capture(struct tc_live_process *process, bool is_on);

/* Until all have answered, ended or fallen silent. Names the silent ones, and gives their count. */
uint32_t tc_await_answers(tc_live_job *job);

/* For a moment, or until released, the process moves no records, so that a reader can list them. */
void tc_hold_still(struct tc_live_process *process, bool holds);

#endif
