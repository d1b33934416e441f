/* Format version 1. It differs from today's only in its records, and in having no codebook. */
#ifndef TOOLS_IMAGE_VERSION1_H
#define TOOLS_IMAGE_VERSION1_H

#include "ktrace/format/decode.h"
#include "ktrace/include/reader.h"

#define VERSION1_CHUNK_BLOCK 4U

/* These two do what ktrace_decode_next() and ktrace_cut_records() do. */
bool version1_next(struct ktrace_decoder *decoder, struct ktrace_record *record);
size_t version1_cut(struct ktrace_walk *walk, uint32_t events, bool big_endian);

/* Call it after ktrace_read_begin() on a dead machine's root, of whatever version. */
void version1_prepare_reader(struct ktrace_reader *reader);

#endif
