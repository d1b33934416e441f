/* A hash table from 64-bit keys to pointers. A zeroed one is empty. */
#ifndef TOOLS_BASE_MAP_H
#define TOOLS_BASE_MAP_H

#include <stddef.h>
#include <stdint.h>

struct map_entry {
    uint64_t key;
    void *value; /* NULL in a free entry */
};

struct map {
    struct map_entry *entries;
    size_t capacity;
    size_t count;
};

void *map_get(const struct map *map, uint64_t key);
/* Returns the value that `value`, which must not be NULL, replaced. */
void *map_put(struct map *map, uint64_t key, void *value);
/* Empties the map, passing each value to `release` unless that is NULL. */
void map_clear(struct map *map, void (*release)(void *value));

uint64_t hash_bytes(uint64_t seed, const void *data, size_t size);

#endif
