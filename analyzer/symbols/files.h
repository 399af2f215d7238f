/* Reading files whose names and contents came from a recording, and may be anything. */
#ifndef TRACECP_SYMBOLS_FILES_H
#define TRACECP_SYMBOLS_FILES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>

/* A descriptor, or -1 with errno set. Never opens a device or waits on a pipe. */
int tc_open_regular_file(const char *path, struct stat *status);

/* Gives how much was read: less than asked for at the file's end, or on an error. */
size_t tc_read_at(int file, void *buffer, size_t size, uint64_t offset);

#endif
