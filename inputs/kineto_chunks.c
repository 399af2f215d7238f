/*
 * Each thread takes the next chunk of the file, parses it on its own, and waits for its turn to
 * add it to the trace. Chunks are cut where an event seems to end. That is only a guess, so a
 * batch counts only if the stream reader, in its turn, stands exactly at the end of an event.
 */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "common/array.h"
#include "inputs/catalog.h"
#include "inputs/kineto_batch.h"
#include "inputs/kineto_import.h"
#include "inputs/source.h"

#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
/* So that a small input crosses many cuts, and runs the same way every time. */
#define CHUNK_SIZE ((size_t)1024)
#define MAX_THREADS 1
#else
#define CHUNK_SIZE ((size_t)128 << 10)
#define MAX_THREADS 4 /* more would only wait for the inflater */
#endif
#define FIRST_CHUNK_SIZE (CHUNK_SIZE / 16) /* it holds the header, so it takes the slow lane */
#define MAX_TAIL (CHUNK_SIZE / 2)

struct pipeline {
    pthread_mutex_t reading; /* guards the next five */
    struct tc_byte_source *source;
    char tail[MAX_TAIL]; /* what followed the last cut */
    size_t tail_length;
    uint64_t chunks_read;
    bool at_end;

    pthread_mutex_t adding; /* guards the next three */
    pthread_cond_t turn_changed;
    struct tc_kineto_document *document;
    uint64_t chunks_added;

    atomic_bool failed;
};

struct chunk {
    uint64_t number;
    bool readable;
    struct tc_error error;
    const struct tc_kineto_event *events;
    size_t event_count, length;
    char text[CHUNK_SIZE + TC_BATCH_PADDING];
};

static size_t skip_space_back(const char *text, size_t end)
{
    while (end > 0 && tc_is_json_space(text[end - 1]))
        end--;
    return end;
}

/* The length up to the closing brace of the last `}, {`; or all of it. */
static size_t find_cut(const char *text, size_t length)
{
    for (const char *brace = text + length; (brace = memrchr(text, '{', (size_t)(brace - text)));) {
        size_t end = skip_space_back(text, (size_t)(brace - text));

        if (end == 0 || text[end - 1] != ',')
            continue;
        end = skip_space_back(text, end - 1);
        if (end > 0 && text[end - 1] == '}')
            return length - end <= MAX_TAIL ? end : length;
    }
    return length;
}

static void fill_chunk(struct pipeline *pipeline, struct chunk *chunk)
{
    size_t held = pipeline->tail_length, fresh = 0;
    size_t wanted = (pipeline->chunks_read ? CHUNK_SIZE : FIRST_CHUNK_SIZE) - held;

    chunk->number = pipeline->chunks_read++;
    memcpy(chunk->text, pipeline->tail, held);
    chunk->readable =
        tc_source_read(pipeline->source, chunk->text + held, wanted, &fresh, &chunk->error);
    chunk->length = find_cut(chunk->text, held + fresh);
    pipeline->tail_length = held + fresh - chunk->length;
    memcpy(pipeline->tail, chunk->text + chunk->length, pipeline->tail_length);
    pipeline->at_end = !chunk->readable || (fresh < wanted && !pipeline->tail_length);
}

static bool take_chunk(struct pipeline *pipeline, struct chunk *chunk)
{
    pthread_mutex_lock(&pipeline->reading);
    bool more = !pipeline->at_end && !pipeline->failed;
    if (more)
        fill_chunk(pipeline, chunk);
    pthread_mutex_unlock(&pipeline->reading);
    return more;
}

static bool add_chunk(struct pipeline *pipeline, struct chunk *chunk)
{
    struct tc_kineto_document *document = pipeline->document;
    struct tc_json_stream *stream = &document->stream;

    if (!chunk->readable) {
        *stream->error = chunk->error;
        return false;
    }
    if (document->kineto->builder.trace->out_of_memory)
        return tc_fail(stream->error, "%s: out of memory", stream->path);
    if (!chunk->events || !document->event_depth || document->event_end != stream->offset)
        return tc_json_repair_feed(&document->repair, stream, chunk->text, chunk->length);
    for (size_t i = 0; i < chunk->event_count; i++)
        tc_kineto_add_event(document->kineto, &chunk->events[i]);
    tc_json_stream_skip(stream, chunk->length);
    document->event_end = stream->offset;
    return true;
}

static void add_in_turn(struct pipeline *pipeline, struct chunk *chunk)
{
    pthread_mutex_lock(&pipeline->adding);
    while (pipeline->chunks_added != chunk->number)
        pthread_cond_wait(&pipeline->turn_changed, &pipeline->adding);
    if (!pipeline->failed && !add_chunk(pipeline, chunk))
        pipeline->failed = true;
    pipeline->chunks_added++;
    pthread_mutex_unlock(&pipeline->adding);
    pthread_cond_broadcast(&pipeline->turn_changed);
}

static void *work(void *context)
{
    struct pipeline *pipeline = context;
    struct chunk *chunk = calloc(1, sizeof *chunk);
    struct tc_batch *batch = tc_batch_new ? tc_batch_new() : NULL;

    while (chunk && take_chunk(pipeline, chunk)) {
        if (batch)
            chunk->events = tc_batch_parse(batch, chunk->text, chunk->length, &chunk->event_count);
        add_in_turn(pipeline, chunk);
    }
    if (batch)
        tc_batch_free(batch);
    free(chunk);
    return NULL;
}

static void run(struct pipeline *pipeline)
{
    pthread_t helpers[MAX_THREADS];
    int wanted = (int)TC_MIN(tc_cores_for_an_input(), MAX_THREADS) - 1, started = 0;

    while (started < wanted && pthread_create(&helpers[started], NULL, work, pipeline) == 0)
        started++;
    work(pipeline);
    while (started > 0)
        pthread_join(helpers[--started], NULL);
}

bool tc_kineto_read_chunks(struct tc_kineto_document *document)
{
    struct tc_json_stream *stream = &document->stream;
    struct pipeline pipeline = {
        .reading = PTHREAD_MUTEX_INITIALIZER,
        .source = tc_source_open(stream->path, stream->error),
        .adding = PTHREAD_MUTEX_INITIALIZER,
        .turn_changed = PTHREAD_COND_INITIALIZER,
        .document = document,
    };

    if (!pipeline.source)
        return false;
    run(&pipeline);
    tc_source_close(pipeline.source);
    if (pipeline.failed)
        return false;
    return pipeline.at_end || tc_fail(stream->error, "%s: out of memory", stream->path);
}
