/* Steps through a recording's chunks, with one buffer of a fixed size. */
#ifndef TRACECP_RECORDING_CHUNKS_H
#define TRACECP_RECORDING_CHUNKS_H

#include "analyzer/recording/reader.h"

/* Reads what lies in the file's first `size` bytes. Gives the first damaged offset, 0 for none. */
uint64_t tc_read_chunks(struct tc_reader *reader, int file, uint64_t size);

#endif
