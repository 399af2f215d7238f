/*
 * A thread's consecutive looks at one place, merged where equal, until they are written. Reading a
 * cached file keeps a thread running, so only the whole episode can tell that from computing.
 */
#ifndef TRACECP_PRELOAD_SAMPLE_EPISODE_H
#define TRACECP_PRELOAD_SAMPLE_EPISODE_H

#include <stdbool.h>
#include <stddef.h>

#include "tracecp/recording.h"

/* What a running thread did from one look to the next. */
struct tc_evidence {
    int64_t run_ns;
    int64_t kernel_ns, program_ns; /* as far as it was seen */
    int64_t bytes, calls;          /* of reads and writes */
};

struct tc_episode {
    uint64_t place;
    struct tc_sample_record samples[16];
    size_t count;
    struct tc_evidence evidence;
    bool has_left; /* the place, since the last sample, which therefore stays as it is */
};

/* Appends it, or extends the last. False if there is no room. */
bool tc_episode_merge(struct tc_episode *episode, const struct tc_sample_record *sample);

/* Likewise, having written what was there if that was at another place. */
void tc_episode_add(struct tc_episode *episode, uint64_t place,
                    const struct tc_sample_record *sample);

void tc_episode_add_evidence(struct tc_episode *episode, const struct tc_evidence *evidence);

/* Writes its samples. */
void tc_episode_end(struct tc_episode *episode);

/* So that a kill, or a snapshot, misses only a moment. */
void tc_episode_write_if_old(struct tc_episode *episode, int64_t now_ns);

#endif
