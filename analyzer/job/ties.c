/* Ties the skeletons together at the meetings, and finds an order in which to replay them. */
#include "analyzer/job/joining.h"

enum state {
    UNSEEN,
    OPEN,
    DONE
};

struct frame {
    struct tc_turn turn;
    uint32_t next; /* of its dependencies */
};

struct search {
    struct tc_joining *joining;
    uint8_t *states;
    TC_ARRAY(struct frame) stack;
};

uint32_t tc_release_of(const struct tc_joined *joined, uint32_t op)
{
    const struct tc_job_graph *graph = joined->graph;
    uint32_t latest = TC_NONE;

    /* Meetings are in order of arrival, and so are an operation's ties. */
    for (uint32_t i = graph->first_tie[op]; i < graph->first_tie[op + 1]; i++)
        if (graph->attendances[graph->ties[i]].waits)
            latest = graph->attendances[graph->ties[i]].meeting;
    return latest;
}

static void number_processes(struct tc_joining *joining)
{
    struct tc_job_graph *graph = joining->graph;

    for (uint32_t i = 0; i < graph->process_count; i++) {
        struct tc_job_process *process = &graph->processes[i];

        if (!process->summary)
            continue;
        process->first_joint = graph->joint_count;
        process->first_op = graph->op_count;
        process->first_edit = graph->edit_count;
        graph->joint_count += process->summary->joints.count;
        graph->op_count += process->summary->ops.count;
        graph->edit_count += TC_EDIT_FIRST_SITE + process->summary->sites->items.count;
    }
    graph->sites = tc_pool_interner(joining->pool);
    graph->sites_of_edits = tc_pool_indexes(joining->pool, graph->edit_count);
    for (uint32_t i = 0; i < graph->process_count; i++) {
        const struct tc_job_process *process = &graph->processes[i];

        for (uint32_t k = 0; process->summary && k < process->summary->sites->items.count; k++) {
            const struct tc_interned *site = &process->summary->sites->items.at[k];

            graph->sites_of_edits[process->first_edit + TC_EDIT_FIRST_SITE + k] =
                tc_pool_intern(joining->pool, graph->sites, site->bytes, site->length);
        }
    }
}

static uint32_t op_number(const struct tc_joined *joined, uint32_t member)
{
    return joined->graph->processes[tc_process_of(joined, member)].first_op +
           joined->graph->attendances[member].op;
}

static void index_ties(struct tc_joining *joining)
{
    const struct tc_joined *joined = joining->joined;
    struct tc_job_graph *graph = joining->graph;
    uint32_t *next = TC_NEW(joining->pool, uint32_t, graph->op_count + 2);

    graph->ties = TC_NEW(joining->pool, uint32_t, joined->members.count);
    for (uint32_t i = 0; i < joined->members.count; i++)
        next[op_number(joined, i) + 2]++;
    for (uint32_t i = 0; i < graph->op_count; i++)
        next[i + 2] += next[i + 1];
    for (uint32_t i = 0; i < joined->members.count; i++)
        graph->ties[next[op_number(joined, i) + 1]++] = i;
    graph->first_tie = next;
}

/* The frame's next dependency; false if it has no more. `tie` is set if that is on a meeting. */
static bool depends_on(const struct tc_joined *joined, const struct frame *frame,
                       struct tc_turn *on, struct tc_attendance **tie)
{
    const struct tc_job_graph *graph = joined->graph;

    *tie = NULL;
    if (frame->turn.process == TC_NONE) {
        const struct tc_meeting *meeting =
            &joined->meetings.at[frame->turn.node - graph->joint_count];
        uint32_t member = meeting->first_member + frame->next;

        if (frame->next == meeting->member_count)
            return false;
        on->process = tc_process_of(joined, member);
        on->node =
            graph->processes[on->process].first_joint + tc_op_of(joined, member)->start_joint;
        return true;
    }
    const struct tc_job_process *process = &graph->processes[frame->turn.process];
    const struct tc_rank_summary *summary = process->summary;
    uint32_t index = frame->turn.node - process->first_joint, op = summary->joints.at[index].op;
    uint32_t term = summary->joints.at[index].first_term + frame->next;
    uint32_t end = TC_END_OF(summary->joints, index, first_term, summary->terms);

    if (term < end) {
        *on = (struct tc_turn){frame->turn.process,
                               process->first_joint + summary->terms.at[term].base};
        return true;
    }
    const uint32_t *ties = &graph->first_tie[process->first_op + (op == TC_NONE ? 0 : op)];
    if (op == TC_NONE || ties[0] + term - end >= ties[1])
        return false;
    *tie = &graph->attendances[graph->ties[ties[0] + term - end]];
    *on = (struct tc_turn){TC_NONE, graph->joint_count + (*tie)->meeting};
    return true;
}

/* A circle of waiting cannot have happened: the last member on it did not wait after all. */
static void break_circle(struct search *search)
{
    for (;; search->stack.count--) {
        struct frame *frame = &search->stack.at[search->stack.count - 1];
        struct tc_attendance *tie;
        struct tc_turn on;

        if (depends_on(search->joining->joined, frame, &on, &tie) && tie) {
            tie->waits = false;
            return;
        }
        search->states[frame->turn.node] = UNSEEN;
    }
}

static void open_turn(struct search *search, struct tc_turn turn)
{
    search->states[turn.node] = OPEN;
    TC_APPEND(search->joining->scratch, search->stack, (struct frame){turn, 0});
}

static void order_from(struct search *search, struct tc_turn root)
{
    struct tc_job_graph *graph = search->joining->graph;

    if (search->states[root.node] == UNSEEN)
        open_turn(search, root);
    while (search->stack.count > 0) {
        struct frame *frame = &search->stack.at[search->stack.count - 1];
        struct tc_attendance *tie;
        struct tc_turn on;

        if (!depends_on(search->joining->joined, frame, &on, &tie)) {
            search->states[frame->turn.node] = DONE;
            graph->order[graph->turn_count++] = frame->turn;
            search->stack.count--;
        } else if (search->states[on.node] == DONE || (tie && !tie->waits)) {
            frame->next++;
        } else if (search->states[on.node] == UNSEEN) {
            open_turn(search, on);
        } else {
            break_circle(search);
        }
    }
}

void tc_tie_skeletons(struct tc_joining *joining)
{
    struct tc_job_graph *graph = joining->graph;

    number_processes(joining);
    index_ties(joining);
    uint32_t nodes = graph->joint_count + joining->joined->meetings.count;
    struct search search = {joining, .states = TC_NEW(joining->scratch, uint8_t, nodes)};

    graph->order = TC_NEW(joining->pool, struct tc_turn, nodes);
    /* The pacer first, so that its steps are reached in their time. */
    for (uint32_t i = 0; i < graph->process_count; i++) {
        uint32_t index = (graph->pacer + i) % graph->process_count;
        const struct tc_job_process *process = &graph->processes[index];

        for (uint32_t k = 0; process->summary && k < process->summary->joints.count; k++)
            order_from(&search, (struct tc_turn){index, process->first_joint + k});
    }
    for (uint32_t node = graph->joint_count; node < nodes; node++)
        order_from(&search, (struct tc_turn){TC_NONE, node});
    tc_pool_release(joining->scratch, search.states);
}
