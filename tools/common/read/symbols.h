/* Function names by address. */
#ifndef TOOLS_READ_SYMBOLS_H
#define TOOLS_READ_SYMBOLS_H

#include "common/base/alloc.h"
#include "common/base/map.h"

struct symbol {
    uint64_t address;
    uint64_t size;
    char *name; /* printable */
};

struct symbols {
    struct map by_address;
    ARRAY(struct symbol *) sorted;
    size_t sorted_count;
};

void symbols_add(struct symbols *symbols, uint64_t address, uint64_t size, const char *name);
/* Call it after adding and before finding. */
void symbols_sort(struct symbols *symbols);
const struct symbol *symbols_find(const struct symbols *symbols, uint64_t address);
void symbols_free(struct symbols *symbols);

#endif
