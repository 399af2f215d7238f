/* Tracks, slices and flows in the Trace Event Format. */
#ifndef TRACECP_EXPORT_SLICES_H
#define TRACECP_EXPORT_SLICES_H

#include "cli/export/lanes.h"
#include "common/json_writer.h"

/* In the order in which a viewer lists them. */
enum tc_track_group {
    TC_GROUP_PATH,
    TC_GROUP_FINDINGS,
    TC_GROUP_THREADS,
    TC_GROUP_HOST_TIME,
    TC_GROUP_ASYNC_RANGES,
    TC_GROUP_STREAMS
};

struct tc_slice {
    const char *name, *category;
    int64_t start_ns, end_ns;
};

/* What has tracks: a thread, its ranges, a stream. */
struct tc_track_owner {
    enum tc_track_group group;
    const char *name;
    struct tc_lanes lanes;
};

/* One process of the file. */
struct tc_slices {
    struct tc_json *json; /* inside the array of events */
    struct tc_pool *pool;
    int64_t *tracks; /* how many the file has */
    int64_t process;
    struct tc_interner *names;
    TC_ARRAY(struct tc_track_owner *) owners;
};

struct tc_slices tc_begin_slices(struct tc_json *json, struct tc_pool *pool, int64_t *tracks,
                                 const char *name, int64_t order);
/* The same for the same group and name. */
struct tc_track_owner *tc_track_owner(struct tc_slices *slices, enum tc_track_group group,
                                      const char *name);

/* Leaves the slice's arguments open, and returns its track. */
int64_t tc_open_slice(struct tc_slices *slices, struct tc_track_owner *owner,
                      struct tc_slice slice);
void tc_open_slice_on(struct tc_slices *slices, int64_t track, struct tc_slice slice);
void tc_slice_text(struct tc_slices *slices, const char *key, const char *text);
void tc_close_slice(struct tc_slices *slices);

/* It belongs to the innermost slice that is open on its track at that time. */
struct tc_flow_end {
    int64_t track, time_ns;
    bool is_start;
};

void tc_write_flow_end(struct tc_slices *slices, const char *name, int64_t id,
                       struct tc_flow_end end);

#endif
