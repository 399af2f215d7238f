#include "cli/pictures/parts.h"

#include <inttypes.h>

#include "cli/pictures/numbering.h"
#include "common/progress.h"
#include "tracecp/parts.h"

static void read_with_names(struct tc_shown_part part, const struct tc_part_reader *reader)
{
    const struct tc_report *whole = part.job->reports[part.process];
    uint32_t count = tc_analysis_report(part.analysis)->host_sites.count;
    struct tc_pool *scratch = tc_pool_within(reader->pool);
    const uint32_t *numbers = tc_number_sites(&part, scratch).host_sites;
    bool *named = TC_NEW(scratch, bool, count);

    for (uint32_t i = 0; i < count; i++)
        named[i] = numbers[i] != TC_NONE && whole->host_sites.at[numbers[i]].has_name;
    part.named_sites = named;
    reader->read(&part, reader->context);
    tc_pool_release(reader->pool, scratch);
}

static bool read_part(const struct tc_shown_part *part, const struct tc_part_reader *reader)
{
    jmp_buf on_failure, *outer = reader->pool->on_failure;

    if (setjmp(on_failure) != 0) {
        reader->pool->on_failure = outer;
        return false;
    }
    reader->pool->on_failure = &on_failure;
    read_with_names(*part, reader);
    reader->pool->on_failure = outer;
    return true;
}

/* Stands in for the context of the options, whose own callback still needs theirs. */
struct reading {
    struct tc_shown_part part;
    struct tc_part_reader reader;
    const struct tc_options *options;
    struct tc_progress progress;
};

static bool accepts(const struct tc_finding *finding, void *context)
{
    const struct tc_options *options = ((const struct reading *)context)->options;

    return options->accept && options->accept(finding, options->context);
}

static void show_stage(const char *stage, void *context)
{
    char text[200];

    snprintf(text, sizeof text, "once more, to draw it: %s", stage);
    tc_progress_stage(text, &((struct reading *)context)->progress);
}

static bool read_view(const struct tc_part_view *view, void *context)
{
    const struct reading *reading = context;
    struct tc_shown_part part = reading->part;

    part.trace = view->trace;
    part.analysis = view->analysis;
    part.origin_ns = view->origin_ns;
    part.own = view->own;
    part.is_last = view->origin_ns + view->own.end_ns >= part.job->reports[part.process]->window_ns;
    return read_part(&part, &reading->reader);
}

bool tc_read_parts(const struct tc_job *job, size_t process, const struct tc_options *options,
                   struct tc_part_reader reader, struct tc_error *error)
{
    const struct tc_input *input = &job->inputs.at[process];
    const struct tc_loaded *kept = &job->kept[process];
    struct reading reading = {
        {job, process, .is_whole = true}, reader, options, tc_progress_start(false)};
    struct tc_options again = *options;

    if (kept->analysis)
        return read_view(
                   &(struct tc_part_view){
                       kept->trace, kept->analysis, 0, {0, job->reports[process]->window_ns}},
                   &reading) ||
               tc_fail(error, "%s: not enough memory to draw it", input->path);
    struct tc_events *events = tc_input_open(input, error);
    if (!events)
        return false;
    reading.part.is_whole = !tc_is_long(events, options);
    again.accept = accepts;
    again.progress = show_stage;
    again.visit_part = read_view;
    again.context = &reading;
    struct tc_report *report = tc_report_on(events, &again, error);
    bool is_read = report != NULL;
    tc_report_free(report);
    return is_read;
}

int64_t tc_time_on_jobs_path(const struct tc_job *job, size_t process)
{
    int64_t time_ns = 0;

    for (uint32_t i = 0; i < job->joined->ranks.count; i++)
        if (job->joined->ranks.at[i].process == process)
            time_ns += job->joined->ranks.at[i].on_path_ns;
    return time_ns;
}

int64_t tc_shown_time(const struct tc_shown_part *part, int64_t time_ns)
{
    time_ns += part->origin_ns;
    if (part->is_of_job)
        time_ns = tc_job_time(&part->job->joined->clocks[part->process], time_ns);
    return TC_MAX(time_ns, 0);
}

bool tc_part_clips(const struct tc_shown_part *part, struct tc_interval *stretch)
{
    bool is_owned = tc_part_owns(part, stretch->start_ns);

    stretch->start_ns = TC_MAX(stretch->start_ns, part->own.start_ns);
    stretch->end_ns = TC_MIN(stretch->end_ns, part->own.end_ns);
    return stretch->start_ns < stretch->end_ns || is_owned;
}

struct walk {
    const struct tc_shown_part *part;
    tc_piece_visitor *visit;
    void *context;
    /* For the job's path. */
    const struct tc_joined *joined;
    size_t process;
    struct tc_interval shown; /* the stretch of the job's time to visit */
    const struct tc_leg *leg; /* in hand */
    uint32_t stream;          /* of its transfer, in the part's trace */
    int64_t reached_ns;
};

static void visit_own_piece(const struct tc_path_piece *piece, void *context)
{
    const struct walk *walk = context;
    struct tc_interval time = {piece->segment.start_ns, piece->segment.end_ns};
    struct tc_path_piece shown = *piece;

    if (!tc_part_clips(walk->part, &time))
        return;
    shown.segment.start_ns = tc_shown_time(walk->part, time.start_ns);
    shown.segment.end_ns = tc_shown_time(walk->part, time.end_ns);
    walk->visit(&shown, walk->context);
}

/* Clocks are good to microseconds, so each piece starts where the last one ended. */
static void advance(struct walk *walk, struct tc_path_piece piece, int64_t end_ns)
{
    piece.segment.start_ns = walk->reached_ns;
    piece.segment.end_ns = TC_MIN(TC_MIN(end_ns, walk->leg->end_ns), walk->shown.end_ns);
    if (piece.segment.end_ns > walk->reached_ns) {
        walk->reached_ns = piece.segment.end_ns;
        walk->visit(&piece, walk->context);
    }
}

static struct tc_path_piece plain_piece(const char *name, enum tc_category category,
                                        uint32_t stream)
{
    return (struct tc_path_piece){
        {.name = name, .thread = TC_NONE, .stream = stream, .category = category},
        .stack = TC_NONE};
}

static void finish_leg(struct walk *walk)
{
    const struct tc_joined *joined = walk->joined;
    const struct tc_leg *leg = walk->leg;
    bool is_last = leg->meeting == TC_NONE;

    advance(walk, plain_piece(TC_UNREAD_LEG, TC_CATEGORY_HOST, TC_NONE),
            is_last ? leg->end_ns : tc_job_time(&joined->clocks[walk->process], leg->departure_ns));
    if (is_last)
        return;
    struct tc_path_piece transfer = plain_piece(
        tc_collective_kind_name(joined->kinds.at[joined->meetings.at[leg->meeting].kind].operation),
        TC_CATEGORY_COMMUNICATION, walk->stream);
    if (walk->stream != TC_NONE)
        transfer.segment.resource = tc_stream_label(walk->part->analysis, walk->stream);
    transfer.segment.edge = "last_rank";
    advance(walk, transfer, leg->end_ns);
}

/* Goes on to the process's next leg in the shown time; false after the last. */
static bool enter_next_leg(struct walk *walk)
{
    const struct tc_joined *joined = walk->joined;
    const struct tc_leg *leg = walk->leg ? walk->leg + 1 : joined->legs.at;
    const struct tc_leg *end = joined->legs.at + joined->legs.count;

    if (walk->leg)
        finish_leg(walk);
    while (leg < end && (joined->ranks.at[leg->rank].process != walk->process ||
                         leg->end_ns <= walk->shown.start_ns))
        leg++;
    if (leg == end || (leg != joined->legs.at && leg->start_ns >= walk->shown.end_ns))
        return false;
    walk->leg = leg;
    walk->stream = TC_NONE;
    walk->reached_ns = TC_MAX(leg == joined->legs.at ? 0 : leg->start_ns, walk->shown.start_ns);
    advance(walk, plain_piece("before this rank's recording", TC_CATEGORY_STARTUP, TC_NONE),
            leg->start_ns);
    return true;
}

/* A leg that departs in a later part is followed back from the end of this one. */
static bool next_leg_in_part(struct tc_leg *own, void *context)
{
    struct walk *walk = context;
    const struct tc_shown_part *part = walk->part;

    if (!enter_next_leg(walk))
        return false;
    *own = *walk->leg;
    own->own_start_ns = TC_MAX(own->own_start_ns - part->origin_ns, 0);
    own->departure_ns = TC_MAX(own->departure_ns - part->origin_ns, own->own_start_ns);
    if (own->departure_ns > tc_analysis_report(part->analysis)->window_ns ||
        own->stream >= part->trace->streams.count)
        own->stream = TC_NONE;
    walk->stream = own->stream;
    return true;
}

static void visit_leg_piece(const struct tc_path_piece *piece, void *context)
{
    struct walk *walk = context;
    bool is_end = walk->leg->meeting == TC_NONE &&
                  piece->segment.end_ns + walk->part->origin_ns >= walk->leg->departure_ns;

    advance(walk, *piece,
            is_end ? walk->leg->end_ns : tc_shown_time(walk->part, piece->segment.end_ns));
}

void tc_visit_legs_in_outline(const struct tc_job *job, size_t process, tc_piece_visitor *visit,
                              void *context)
{
    struct walk walk = {NULL, visit, context, job->joined, process, .shown = {0, INT64_MAX}};

    while (enter_next_leg(&walk))
        continue;
}

void tc_visit_shown_path(const struct tc_shown_part *part, tc_piece_visitor *visit, void *context)
{
    struct walk walk = {part, visit, context, part->job->joined, .process = part->process};

    if (!part->is_of_job) {
        tc_visit_path_pieces(part->analysis, visit_own_piece, &walk);
        return;
    }
    walk.shown = (struct tc_interval){
        part->origin_ns + part->own.start_ns > 0 ? tc_shown_time(part, part->own.start_ns) : 0,
        part->is_last ? INT64_MAX : tc_shown_time(part, part->own.end_ns)};
    tc_visit_leg_pieces(part->analysis, next_leg_in_part, visit_leg_piece, &walk);
}

struct tc_number tc_process_name(const struct tc_job *job, size_t process)
{
    const struct tc_report *report = job->reports[process];
    struct tc_number name;

    if (report->run.rank != TC_UNKNOWN)
        snprintf(name.text, sizeof name.text, "rank %" PRId64, report->run.rank);
    else if (report->run.pid != TC_UNKNOWN)
        snprintf(name.text, sizeof name.text, "pid %" PRId64, report->run.pid);
    else
        snprintf(name.text, sizeof name.text, "process %zu", process + 1);
    return name;
}
