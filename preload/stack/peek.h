/* Reads memory that another thread may free at any moment. The kernel copies, so nothing faults. */
#ifndef TRACECP_PRELOAD_STACK_PEEK_H
#define TRACECP_PRELOAD_STACK_PEEK_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/uio.h>

typedef bool tc_memory_reader(const void *address, void *copy, size_t size);

/* Finds out whether process_vm_readv() is allowed. */
void tc_peek_start(void);

/* If it is not, this thread is to read this open /proc/self/mem. Gives whether it can read at all.
 */
bool tc_peek_falls_back_on(int file);

bool tc_peek(const void *address, void *copy, size_t size);

static inline struct iovec tc_part(const void *start, size_t size)
{
    return (struct iovec){(void *)start, size};
}

/* Puts them one after another. */
bool tc_peek_parts(const struct iovec *parts, size_t count, void *copy);

/* For the sampler alone: copies whole blocks, and answers from those until told to forget them. */
bool tc_peek_cached(const void *address, void *copy, size_t size);
void tc_peek_forget(void);

#endif
