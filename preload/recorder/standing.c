#include "preload/recorder/standing.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Of each type. A program may open ranges, or create streams, and never close them. */
enum {
    MOST_STANDING = 1024
};

static bool restates(const union tc_record *new, const union tc_record *old)
{
    if (new->type != old->type)
        return false;
    switch (new->type) {
    case TC_RECORD_THREAD:
        return new->thread.thread == old->thread.thread &&new->thread.by_user ==
               old->thread.by_user;
    case TC_RECORD_STREAM:
        return new->stream.context == old->stream.context &&new->stream.stream ==
               old->stream.stream;
    case TC_RECORD_CONTEXT:
        return new->context.context == old->context.context;
    case TC_RECORD_DEVICE:
        return new->device.device == old->device.device;
    default:
        return false;
    }
}

static void remove_superseded(struct tc_bytes *standing, const struct tc_held_record *by)
{
    for (size_t i = TC_ITEM_COUNT(*standing, struct tc_held_record); i-- > 0;) {
        struct tc_held_record *held = &TC_ITEMS(*standing, struct tc_held_record)[i];
        if (restates(&by->record, &held->record) ||
            (tc_closes(&by->record, &held->record) &&
             (by->record.type != TC_RECORD_RANGE_POP || by->thread == held->thread))) {
            tc_bytes_remove(standing, held, sizeof *held);
            return;
        }
    }
}

static bool is_of_ended_thread(const struct tc_held_record *held)
{
    uint32_t thread = held->record.type == TC_RECORD_THREAD       ? held->record.thread.thread
                      : held->record.type == TC_RECORD_RANGE_PUSH ? held->thread
                                                                  : 0;
    return thread != 0 && syscall(SYS_tgkill, getpid(), thread, 0) != 0 && errno == ESRCH;
}

static void prune(struct tc_bytes *standing)
{
    struct tc_held_record *all = TC_ITEMS(*standing, struct tc_held_record);
    size_t count = TC_ITEM_COUNT(*standing, struct tc_held_record), first_kept = count;
    uint32_t kept[UINT8_MAX + 1] = {0};
    for (size_t i = count; i-- > 0;) {
        if (kept[all[i].record.type] < MOST_STANDING && !is_of_ended_thread(&all[i])) {
            kept[all[i].record.type]++;
            all[--first_kept] = all[i];
        }
    }
    if (first_kept > 0)
        tc_bytes_remove(standing, all, first_kept * sizeof *all);
}

void tc_update_standing(struct tc_bytes *standing, const struct tc_bytes *loose,
                        const struct tc_call_roles *roles)
{
    const struct tc_held_record *all = TC_ITEMS(*loose, const struct tc_held_record);
    size_t count = TC_ITEM_COUNT(*loose, struct tc_held_record);
    for (size_t i = 0; i < count; i++) {
        enum tc_effect effect = tc_effect_of(&all[i].record, roles);
        if (effect == TC_STATES || all[i].record.type == TC_RECORD_RANGE_POP)
            remove_superseded(standing, &all[i]);
        if (effect != TC_CLOSES)
            tc_bytes_append(standing, &all[i], sizeof *all);
    }
    /* What another thread may have opened can lie further on. Newest first, as it is searched. */
    for (size_t i = count; i-- > 0;) {
        if (tc_effect_of(&all[i].record, roles) == TC_CLOSES &&
            all[i].record.type != TC_RECORD_RANGE_POP)
            remove_superseded(standing, &all[i]);
    }
    prune(standing);
}
