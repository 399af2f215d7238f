#include "preload/sample/limits.h"

#include <inttypes.h>
#include <string.h>

#include "preload/recorder/recorder.h"
#include "preload/stack/interpreter.h"

enum {
    NOTICEABLE_LOOKS = 20,
    NOTICEABLE_PART = 100,
    TELLING_LOOKS = 10000 /* a share of fewer may be a moment's */
};

#define TELL_ONCE(...)                                                 \
    do {                                                               \
        static bool has_told;                                          \
        if (!TC_EXCHANGE(has_told, true))                              \
            tc_record_notice(TC_NOTICE_SAMPLING_LIMITED, __VA_ARGS__); \
    } while (0)

static bool is_noticeable(uint64_t looks, const struct tc_round *round, bool is_last)
{
    return (is_last || round->looks >= TELLING_LOOKS) && looks >= NOTICEABLE_LOOKS &&
           looks > round->looks / NOTICEABLE_PART;
}

void tc_explain_sampling_limits(const struct tc_round *round, bool is_last)
{
    if (tc_watched_has_overflowed())
        TELL_ONCE(
            "Only %d threads are sampled at once, so the host time of some has no source line.",
            TC_MOST_WATCHED);
    if (round->without_stack >= NOTICEABLE_LOOKS)
        TELL_ONCE("%s: perf_event_open failed (%s). Allow it with kernel.perf_event_paranoid=2 or "
                  "less, and in a container with --cap-add PERFMON.",
                  tc_interpreter.layout
                      ? "Samples of running code have Python lines, but no native frames"
                      : "Time spent computing has no source line",
                  strerror(tc_interrupter_fault()));
    if (is_noticeable(round->hidden_in_kernel, round, is_last))
        TELL_ONCE("Time that native code spends working in the kernel, as when it reads a cached "
                  "file, has no source line. That needs kernel.perf_event_paranoid=1 or less, or "
                  "CAP_PERFMON.");
    if (round->without_cause >= NOTICEABLE_LOOKS)
        TELL_ONCE("Time spent blocked has no cause, and no source line outside Python: this "
                  "system does not let the tracer read /proc/self/task/*/syscall.");
    if (is_noticeable(round->torn, round, is_last))
        TELL_ONCE("%" PRIu64 " of %s%" PRIu64 " samples were dropped, because the stack changed "
                  "while it was read.",
                  round->torn, is_last ? "" : "the first ", round->looks);
}
