/* What is noted of a block of records, by the writer as it packs or else by the reader. */
#include <string.h>

#include "tracecp/recording_segments.h"
#include "tracecp/trace.h"

static inline enum tc_effect effect_of_call(const struct tc_call_record *call, enum tc_role role)
{
    if ((role != TC_ROLE_STREAM_CREATE && role != TC_ROLE_STREAM_DESTROY) || call->result != 0 ||
        call->end_ns == 0 || call->stream <= TC_HANDLE_PER_THREAD ||
        (call->flags & (TC_RECORDED_NESTED | TC_RECORDED_STREAM)) != TC_RECORDED_STREAM)
        return TC_NO_EFFECT;
    return role == TC_ROLE_STREAM_CREATE ? TC_OPENS : TC_CLOSES;
}

static inline enum tc_effect effect_of(const union tc_record *record,
                                       const struct tc_call_roles *roles)
{
    static const uint8_t effects[256] = {
        [TC_RECORD_RANGE_PUSH] = TC_OPENS, [TC_RECORD_RANGE_START] = TC_OPENS,
        [TC_RECORD_RANGE_POP] = TC_CLOSES, [TC_RECORD_RANGE_END] = TC_CLOSES,
        [TC_RECORD_THREAD] = TC_STATES,    [TC_RECORD_STREAM] = TC_STATES,
        [TC_RECORD_CONTEXT] = TC_STATES,   [TC_RECORD_DEVICE] = TC_STATES,
    };

    return record->type == TC_RECORD_CALL
               ? effect_of_call(&record->call, roles->of[record->call.call])
               : effects[record->type];
}

enum tc_effect tc_effect_of(const union tc_record *record, const struct tc_call_roles *roles)
{
    return effect_of(record, roles);
}

bool tc_closes(const union tc_record *closer, const union tc_record *opener)
{
    switch (opener->type) {
    case TC_RECORD_RANGE_PUSH:
        return closer->type == TC_RECORD_RANGE_POP && closer->range.domain == opener->range.domain;
    case TC_RECORD_RANGE_START:
        return closer->type == TC_RECORD_RANGE_END && closer->range.id == opener->range.id;
    case TC_RECORD_CALL:
        return closer->type == TC_RECORD_CALL && closer->call.stream == opener->call.stream &&
               closer->call.start_ns >= opener->call.end_ns;
    default:
        return false;
    }
}

const union tc_record *tc_take_opener(struct tc_openers *openers, const union tc_record *records,
                                      const union tc_record *closer)
{
    for (uint32_t i = openers->count; i-- > 0;) {
        const union tc_record *opener = &records[openers->at[i]];

        if (tc_closes(closer, opener)) {
            memmove(&openers->at[i], &openers->at[i + 1],
                    (--openers->count - i) * sizeof *openers->at);
            return opener;
        }
    }
    return NULL;
}

static inline void include(struct tc_hull *hull, int64_t time_ns)
{
    if (time_ns > 0 && time_ns < TC_TIME_LIMIT)
        tc_widen(hull, (struct tc_hull){time_ns, time_ns});
}

static inline void include_both(struct tc_hull *hull, int64_t start_ns, int64_t end_ns)
{
    include(hull, start_ns);
    include(hull, end_ns);
}

static inline void include_id(uint32_t *first, uint32_t *last, uint32_t id)
{
    if (id != 0 && (*first == 0 || (int32_t)(id - *first) < 0))
        *first = id;
    if (id != 0 && (*last == 0 || (int32_t)(id - *last) > 0))
        *last = id;
}

static inline void note(struct tc_record_block *block, const union tc_record *record)
{
    switch (record->type) {
    case TC_RECORD_CALL:
        block->events += !(record->call.flags & TC_RECORDED_NESTED);
        block->unfinished_calls += record->call.end_ns == 0;
        include_both(&block->host, record->call.start_ns, record->call.end_ns);
        include_id(&block->first_call_id, &block->last_call_id, record->call.correlation);
        break;
    case TC_RECORD_OP:
        block->events++;
        block->ops++;
        if (record->op.end_ns != 0)
            include_both(&block->device, record->op.start_ns, record->op.end_ns);
        include_id(&block->first_op_id, &block->last_op_id, record->op.correlation);
        include_id(&block->first_op_id, &block->last_op_id, record->op.runtime_correlation);
        break;
    case TC_RECORD_SPAN:
        block->events++;
        include_both(&block->spans, record->span.start_ns, record->span.end_ns);
        break;
    case TC_RECORD_SAMPLE:
        block->events++;
        include_both(&block->samples, record->sample.start_ns, record->sample.end_ns);
        break;
    case TC_RECORD_RANGE_PUSH:
    case TC_RECORD_RANGE_START:
    case TC_RECORD_RANGE_POP:
    case TC_RECORD_RANGE_END:
        block->events +=
            record->type == TC_RECORD_RANGE_PUSH || record->type == TC_RECORD_RANGE_START;
        include(&block->host, record->range.time_ns);
        break;
    case TC_RECORD_COLLECTIVE:
        include(&block->host, record->collective.time_ns);
        break;
    default:
        break;
    }
}

uint32_t tc_summarize_block(struct tc_record_block *block, const union tc_record *records,
                            const struct tc_call_roles *roles, struct tc_held_record *loose)
{
    struct tc_record_block summary = {block->sequence,   block->first_record, block->count,
                                      block->thread,     .host = TC_EMPTY,    .device = TC_EMPTY,
                                      .spans = TC_EMPTY, .samples = TC_EMPTY};
    uint64_t is_loose[TC_BLOCK_RECORDS / 64] = {0};
    struct tc_openers openers;
    uint32_t loose_count = 0;

    openers.count = 0;
    for (uint32_t i = 0; i < summary.count; i++) {
        enum tc_effect effect = effect_of(&records[i], roles);

        note(&summary, &records[i]);
        if (effect == TC_NO_EFFECT)
            continue;
        if (effect == TC_OPENS)
            openers.at[openers.count++] = (uint16_t)i;
        const union tc_record *opener =
            effect == TC_CLOSES ? tc_take_opener(&openers, records, &records[i]) : NULL;
        size_t changed = opener ? (size_t)(opener - records) : i;
        is_loose[changed / 64] ^= UINT64_C(1) << changed % 64;
    }
    for (size_t word = 0; word < TC_LENGTH(is_loose); word++)
        for (uint64_t bits = is_loose[word]; bits != 0; bits &= bits - 1)
            loose[loose_count++] = (struct tc_held_record){
                summary.thread, 0, records[64 * word + (size_t)__builtin_ctzll(bits)]};
    *block = summary;
    return loose_count;
}
