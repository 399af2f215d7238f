#include "tests/unit/recording_builder.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/array.h"

static void append(struct recording *recording, const void *bytes, size_t size, size_t step)
{
    if (recording->next + step > recording->size || recording->size > sizeof recording->bytes)
        abort();
    memcpy(recording->bytes + recording->next, bytes, size);
    recording->next += step;
}

static void begin_chunk(struct recording *recording, struct tc_chunk chunk)
{
    chunk.magic = TC_CHUNK_MAGIC;
    chunk.size = TC_RECORDING_PAGE;
    recording->next = recording->size;
    recording->header.file_size = recording->size += chunk.size;
    append(recording, &chunk, TC_CHUNK_SIZE_IN_VERSION_1, TC_CHUNK_SIZE_IN_VERSION_1);
}

void recording_add_blob(struct recording *recording, uint32_t type, uint32_t id,
                        const void *payload, size_t size)
{
    struct tc_blob blob = {.type = type, .id = id, .size = (uint32_t)size};

    append(recording, &blob, sizeof blob, sizeof blob);
    append(recording, payload, size, (size + 7) / 8 * 8);
}

void recording_begin(struct recording *recording)
{
    static const char *const calls[] = {
        "cudaLaunchKernel",      "cudaMemcpy",       "cudaDeviceSynchronize",
        "cudaStreamSynchronize", "cudaStreamCreate", "cudaEventCreate",
        "cudaEventRecord",       "cudaEventQuery",   "cudaLaunchHostFunc"};
    static const char *const texts[] = {"_Z4stepPf", "outer", "inner", "/nowhere/train.py"};

    memset(recording, 0, sizeof *recording);
    recording->header = (struct tc_recording_header){
        .version = 1,
        .header_size = TC_RECORDING_PAGE,
        .flags = TC_RECORDING_ENDED | TC_RECORDING_DEVICE | TC_RECORDING_DEVICE_COMPLETE,
        .start_ns = 1,
    };
    memcpy(recording->header.magic, TC_RECORDING_MAGIC, sizeof recording->header.magic);
    recording->size = TC_RECORDING_PAGE;
    recording->record_size = sizeof(union tc_record);
    begin_chunk(recording, (struct tc_chunk){.type = TC_CHUNK_BLOBS});
    for (uint32_t i = 0; i < TC_LENGTH(calls); i++)
        recording_add_blob(recording, TC_BLOB_CALL_NAME, i + 1, calls[i], strlen(calls[i]));
    for (uint32_t i = 0; i < TC_LENGTH(texts); i++)
        recording_add_blob(recording, TC_BLOB_STRING, i + 1, texts[i], strlen(texts[i]));
}

void recording_begin_thread(struct recording *recording, uint32_t thread)
{
    begin_chunk(recording, (struct tc_chunk){.type = TC_CHUNK_RECORDS,
                                             .record_size = recording->record_size,
                                             .thread = thread});
}

void recording_add(struct recording *recording, union tc_record record)
{
    append(recording, &record, sizeof record, recording->record_size);
}

struct tc_trace *recording_read(const struct recording *recording, size_t size,
                                struct tc_error *error)
{
    int file = memfd_create("recording", 0);
    char path[64];

    if (file < 0 || write(file, recording->bytes, size) != (ssize_t)size)
        abort();
    (void)snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    struct tc_trace *trace = tc_recording_read(path, error);
    close(file);
    return trace;
}
