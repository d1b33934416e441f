/* The names of functions and data, by address. */
#ifndef TOOLS_READ_SYMBOLS_H
#define TOOLS_READ_SYMBOLS_H

#include <stdbool.h>

#include "common/base/alloc.h"
#include "common/base/map.h"

struct symbol {
    uint64_t address;
    uint64_t size;
    char *name; /* printable */
    char *file; /* the source file of a static one, or NULL */
    bool is_data;
};

struct symbols {
    struct map by_address;
    ARRAY(struct symbol *) sorted;
    size_t sorted_count;
    bool thumb; /* the lowest bit of a function pointer only marks Thumb code */
};

struct symbol *symbols_add(struct symbols *symbols, uint64_t address, uint64_t size,
                           const char *name);
/* Call it after adding and before finding. */
void symbols_sort(struct symbols *symbols);
const struct symbol *symbols_find(const struct symbols *symbols, uint64_t address);
void symbols_free(struct symbols *symbols);

#endif
