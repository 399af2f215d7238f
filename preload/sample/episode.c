#include "preload/sample/episode.h"

#include "common/array.h"
#include "preload/recorder/thread.h"
#include "tracecp/trace.h"

#define LONGEST_UNWRITTEN_NS (100 * TC_MILLISECOND)
/* A read's bytes are counted when it returns, so a long stay in the kernel is given time. */
#define LONGEST_UNDECIDED_NS (TC_SECOND / 2)

/* About the least that the kernel needs, and how much longer it may take. */
enum {
    BYTES_PER_NS = 4,
    NS_PER_CALL = 300,
    SLOWER_IF_UNSEEN = 4,
    SLOWER_IF_SEEN = 64
};

static bool was_in_kernel(const struct tc_evidence *evidence)
{
    return evidence->kernel_ns > evidence->program_ns;
}

static bool was_io(const struct tc_evidence *evidence)
{
    int64_t least_ns = evidence->bytes / BYTES_PER_NS + evidence->calls * NS_PER_CALL;

    return evidence->kernel_ns >= evidence->program_ns &&
           least_ns * (was_in_kernel(evidence) ? SLOWER_IF_SEEN : SLOWER_IF_UNSEEN) >
               evidence->run_ns;
}

/* If the episode goes on, what was seen so far still counts, for half. */
static void write_samples(struct tc_episode *episode)
{
    struct tc_evidence old = episode->evidence;
    for (size_t i = 0; i < episode->count; i++) {
        union tc_record record = {0};

        record.sample = episode->samples[i];
        if (record.sample.activity == TC_ACTIVITY_COMPUTING && was_io(&episode->evidence))
            record.sample.activity = TC_ACTIVITY_IO;
        tc_append_side(&record);
    }
    episode->count = 0;
    episode->evidence = (struct tc_evidence){old.run_ns / 2, old.kernel_ns / 2, old.program_ns / 2,
                                             old.bytes / 2, old.calls / 2};
}

void tc_episode_end(struct tc_episode *episode)
{
    write_samples(episode);
    episode->evidence = (struct tc_evidence){0};
}

void tc_episode_write_if_old(struct tc_episode *episode, int64_t now_ns)
{
    bool is_undecided = was_in_kernel(&episode->evidence) && !was_io(&episode->evidence);

    if (episode->count > 0 && now_ns - episode->samples[0].start_ns >
                                  (is_undecided ? LONGEST_UNDECIDED_NS : LONGEST_UNWRITTEN_NS))
        write_samples(episode);
}

bool tc_episode_merge(struct tc_episode *episode, const struct tc_sample_record *sample)
{
    struct tc_sample_record *last =
        episode->count > 0 ? &episode->samples[episode->count - 1] : NULL;

    if (last && !episode->has_left && last->activity == sample->activity &&
        last->stack == sample->stack && last->holder_stack == sample->holder_stack &&
        last->count + sample->count <= UINT16_MAX) {
        last->end_ns = sample->end_ns;
        last->count += sample->count;
        return true;
    }
    if (episode->count == TC_LENGTH(episode->samples))
        return false;
    episode->samples[episode->count++] = *sample;
    episode->has_left = false;
    return true;
}

void tc_episode_add(struct tc_episode *episode, uint64_t place,
                    const struct tc_sample_record *sample)
{
    if (episode->place != place)
        tc_episode_end(episode);
    episode->place = place;
    if (!tc_episode_merge(episode, sample)) {
        write_samples(episode);
        tc_episode_merge(episode, sample);
    }
}

void tc_episode_add_evidence(struct tc_episode *episode, const struct tc_evidence *evidence)
{
    episode->evidence.run_ns += evidence->run_ns;
    episode->evidence.kernel_ns += evidence->kernel_ns;
    episode->evidence.program_ns += evidence->program_ns;
    episode->evidence.bytes += evidence->bytes;
    episode->evidence.calls += evidence->calls;
}
