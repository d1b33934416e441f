/* Hash tables: from 64-bit keys to pointers, and from strings to items. A zeroed one is empty. */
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

/* Visits the free entries too. */
#define MAP_FOR(entry, map)                               \
    for (const struct map_entry *(entry) = (map).entries; \
         (entry) != NULL && (entry) != (map).entries + (map).capacity; (entry)++)

void *map_get(const struct map *map, uint64_t key);
/* Returns the value that `value`, which must not be NULL, replaced. */
void *map_put(struct map *map, uint64_t key, void *value);
void map_remove(struct map *map, uint64_t key);
/* Empties the map, passing each value to `release` unless that is NULL. */
void map_clear(struct map *map, void (*release)(void *value));

struct text_map {
    void **items; /* in the order in which they were added, unless sorted */
    size_t count;
    size_t capacity;
    struct map by_hash;
};

/* Owns items of a type whose first member is `char *name`. Loop over it as over an ARRAY. */
/* NOLINTBEGIN(bugprone-macro-parentheses): a type cannot stand in them */
#define TEXT_MAP(type)       \
    union {                  \
        struct text_map map; \
        struct {             \
            type **items;    \
            size_t count;    \
        };                   \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

/* Finds the item of that name, or adds one that is zeroed but for its name. */
#define TEXT_MAP_ITEM(table, name) \
    ((__typeof__(*(table).items))text_map_item(&(table).map, name, sizeof(**(table).items)))

/* The item of a map that is only a set of strings. */
struct named {
    char *name;
};

void *text_map_find(const struct text_map *map, const char *name);
void *text_map_item(struct text_map *map, const char *name, size_t size)
    __attribute__((returns_nonnull));
/* Frees the items and their names. */
void text_map_clear(struct text_map *map);

uint64_t hash_bytes(uint64_t seed, const void *data, size_t size);

#endif
