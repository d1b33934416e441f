#include "symbols.h"

#include <stdlib.h>

#include "common/base/buffer.h"

struct symbol *symbols_add(struct symbols *symbols, uint64_t address, uint64_t size,
                           const char *name)
{
    struct symbol *symbol = map_get(&symbols->by_address, address);

    if (symbol == NULL) {
        symbol = alloc_zeroed(1, sizeof(*symbol));
        map_put(&symbols->by_address, address, symbol);
        ARRAY_PUSH(symbols->sorted, symbol);
    }
    free(symbol->name);
    free(symbol->file);
    *symbol = (struct symbol){
        .address = address, .size = size, .name = alloc_printable(name, strlen(name))};
    return symbol;
}

static int by_address(const void *left, const void *right)
{
    return COMPARE((*(struct symbol *const *)left)->address,
                   (*(struct symbol *const *)right)->address);
}

void symbols_sort(struct symbols *symbols)
{
    if (symbols->sorted_count != symbols->sorted.count) {
        ARRAY_SORT(symbols->sorted, by_address);
        symbols->sorted_count = symbols->sorted.count;
    }
}

const struct symbol *symbols_find(const struct symbols *symbols, uint64_t address)
{
    const struct symbol *symbol = map_get(&symbols->by_address, address);
    size_t low = 0;

    if (symbol != NULL) {
        return symbol;
    }
    for (size_t high = symbols->sorted_count; low < high;) {
        const size_t middle = low + (high - low) / 2;

        if (symbols->sorted.items[middle]->address <= address) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    symbol = low != 0 ? symbols->sorted.items[low - 1] : NULL;
    return symbol != NULL && address - symbol->address < symbol->size ? symbol : NULL;
}

void symbols_free(struct symbols *symbols)
{
    ARRAY_FOR (symbol, symbols->sorted) {
        free((*symbol)->name);
        free((*symbol)->file);
    }
    map_clear(&symbols->by_address, free);
    free(symbols->sorted.items);
    *symbols = (struct symbols){0};
}
