/* Cuts a trace down to what a client's buffer would have held. */
#ifndef KTRACE_CTL_TRIM_H
#define KTRACE_CTL_TRIM_H

#include "common/target/fetch.h"

/*
 * Copies one pass, with at most `limit` bytes of records: the oldest blocks of all CPUs together,
 * or the newest. The others show as losses in their place. Returns how many events they held.
 */
uint64_t trim_pass(const char *image, size_t size, uint64_t limit, bool keep_newest,
                   struct chunk_sink sink);

#endif
