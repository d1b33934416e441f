#include "map.h"

#include <stdlib.h>
#include <string.h>

#include "alloc.h"

static uint64_t mix(uint64_t value)
{
    value = (value ^ value >> 32) * 0x9e3779b97f4a7c15U;
    return value ^ value >> 29;
}

static struct map_entry *find(const struct map *map, uint64_t key)
{
    for (size_t i = (size_t)mix(mix(key));; i++) {
        struct map_entry *const entry = &map->entries[i & (map->capacity - 1)];

        if (entry->value == NULL || entry->key == key) {
            return entry;
        }
    }
}

void *map_get(const struct map *map, uint64_t key)
{
    return map->capacity != 0 ? find(map, key)->value : NULL;
}

static void grow(struct map *map)
{
    const struct map old = *map;

    map->capacity = old.capacity != 0 ? 2 * old.capacity : 8;
    map->entries = alloc_zeroed(map->capacity, sizeof(*map->entries));
    for (size_t i = 0; i < old.capacity; i++) {
        if (old.entries[i].value != NULL) {
            *find(map, old.entries[i].key) = old.entries[i];
        }
    }
    free(old.entries);
}

void *map_put(struct map *map, uint64_t key, void *value)
{
    if (2 * map->count >= map->capacity) {
        grow(map);
    }
    struct map_entry *const entry = find(map, key);
    void *const former = entry->value;

    map->count += former == NULL;
    *entry = (struct map_entry){key, value};
    return former;
}

void map_remove(struct map *map, uint64_t key)
{
    if (map_get(map, key) == NULL) {
        return;
    }
    struct map_entry *entry = find(map, key);
    entry->value = NULL;
    map->count--;
    /* A search stops at a free entry, so those after the hole are put in again. */
    for (size_t i = (size_t)(entry - map->entries) + 1;
         (entry = &map->entries[i & (map->capacity - 1)])->value != NULL; i++) {
        const struct map_entry moved = *entry;

        entry->value = NULL;
        *find(map, moved.key) = moved;
    }
}

void map_clear(struct map *map, void (*release)(void *value))
{
    for (size_t i = 0; release != NULL && i < map->capacity; i++) {
        if (map->entries[i].value != NULL) {
            release(map->entries[i].value);
        }
    }
    free(map->entries);
    *map = (struct map){0};
}

/* Names with one hash take consecutive keys. */
static void *find_named(const struct text_map *map, const char *name, uint64_t *key)
{
    char **item;

    *key = hash_bytes(0, name, strlen(name));
    while ((item = map_get(&map->by_hash, *key)) != NULL && strcmp(*item, name) != 0) {
        ++*key;
    }
    return item;
}

void *text_map_find(const struct text_map *map, const char *name)
{
    return find_named(map, name, &(uint64_t){0});
}

void *text_map_item(struct text_map *map, const char *name, size_t size)
{
    uint64_t key;
    char **item = find_named(map, name, &key);

    if (item == NULL) {
        item = alloc_zeroed(1, size);
        *item = copy_text(name);
        map_put(&map->by_hash, key, item);
        ARRAY_PUSH(*map, item);
    }
    return item;
}

void text_map_clear(struct text_map *map)
{
    ARRAY_FOR (item, *map) {
        free(*(char **)*item);
    }
    map_clear(&map->by_hash, free);
    free(map->items);
    *map = (struct text_map){0};
}

uint64_t hash_bytes(uint64_t seed, const void *data, size_t size)
{
    const uint8_t *bytes = data;
    uint64_t hash = mix(mix(seed) + size);
    uint64_t word;

    for (; size >= sizeof(word); size -= sizeof(word), bytes += sizeof(word)) {
        memcpy(&word, bytes, sizeof(word));
        hash = mix(mix(hash ^ word));
    }
    for (word = 0; size > 0; size--) {
        word = word << 8 | *bytes++;
    }
    return mix(hash ^ word);
}
