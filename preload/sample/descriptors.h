/*
 * The sampler's thread has a table of descriptors to itself. So the program cannot close or inherit
 * them, they take none of its numbers, and they close when the thread ends.
 */
#ifndef TRACECP_PRELOAD_SAMPLE_DESCRIPTORS_H
#define TRACECP_PRELOAD_SAMPLE_DESCRIPTORS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

void tc_separate_descriptors(void);
bool tc_has_own_descriptors(void);

/* A file of one of this process's threads, in /proc. -1 if it is missing or the table is shared. */
int tc_open_thread_file(uint32_t thread, const char *name);

/* From its start, with a terminator. False, with errno, if there is nothing. */
bool tc_read_thread_file(int file, char *text, size_t size);

/* -1 is safe. */
void tc_close_own(int file);

#endif
