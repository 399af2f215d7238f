/*
 * Preloaded, it kills the process in the middle of a step of the tracer's: the KILL_AT_COUNTth
 * "writing" or "dropping" of a segment, or "emptying" of a chunk, as KILL_WHILE says.
 */
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "tracecp/recording_segments.h"

/* By other names, or the compiler would turn them back into the functions that are defined here. */
void *copy_bytes(void *to, const void *from, size_t size) __asm__("memmove");
void *set_bytes(void *to, int byte, size_t size, size_t room) __asm__("__memset_chk");
int compare_texts(const char *first, const char *second) __asm__("strcmp");

static const struct tc_chunk *chunk_before(const void *place, size_t offset)
{
    const struct tc_chunk *chunk = (const void *)((const char *)place - offset);
    return (uintptr_t)place % TC_RECORDING_PAGE == offset && chunk->magic == TC_CHUNK_MAGIC ? chunk
                                                                                            : NULL;
}

static bool is_fatal(const char *step)
{
    static long count;
    return compare_texts(step, getenv("KILL_WHILE")) == 0 &&
           ++count == strtol(getenv("KILL_AT_COUNT"), NULL, 10);
}

static void die(void)
{
    kill(getpid(), SIGKILL);
    for (;;)
        pause();
}

__attribute__((visibility("default"))) void *memcpy(void *to, const void *from, size_t size)
{
    const struct tc_chunk *chunk = chunk_before(to, TC_SEGMENT_BODY);
    if (chunk && chunk->type == TC_CHUNK_UNUSED && is_fatal("writing")) {
        copy_bytes(to, from, size / 2);
        die();
    }
    return copy_bytes(to, from, size);
}

__attribute__((visibility("default"))) void *memset(void *to, int byte, size_t size)
{
    const struct tc_chunk *chunk = chunk_before(to, sizeof *chunk);
    if (chunk && is_fatal(chunk->sequence ? "emptying" : "dropping")) {
        set_bytes(to, byte, size / 64, size);
        die();
    }
    return set_bytes(to, byte, size, size);
}
