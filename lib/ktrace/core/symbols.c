#include "schema.h"

#if KTRACE_SETTINGS

struct ktrace_symbols ktrace_symbols;

void ktrace_use_symbols(const struct ktrace_symbol *symbols, size_t count)
{
    ktrace_symbols.table = symbols;
    ktrace_symbols.count = count;
    for (size_t i = 0; i < count; i++) {
        if (symbols[i].source != NULL) {
            ktrace_describe("symbol 0x%llx %u %s", (unsigned long long)symbols[i].address,
                            (unsigned)symbols[i].size, symbols[i].name);
        }
    }
}

void ktrace_use_symbol_table(const struct ktrace_symbol_table *table)
{
    ktrace_symbols.table = table->symbols;
    ktrace_symbols.count = table->count;
    if (ktrace_image.root != NULL && !ktrace_add_lines(table->lines, table->size)) {
        ktrace_use_symbols(table->symbols, table->count); /* as many as fit, and the rest counted */
    }
}

const struct ktrace_symbol *ktrace_find_symbol(const struct ktrace_span *name)
{
    for (size_t i = 0; i < ktrace_symbols.count; i++) {
        if (ktrace_is_name(name, ktrace_symbols.table[i].name)) {
            return &ktrace_symbols.table[i];
        }
    }
    return NULL;
}

const struct ktrace_symbol *ktrace_symbol_at(uintptr_t address)
{
    const struct ktrace_symbol *symbols = ktrace_symbols.table;
    size_t low = 0;
    size_t high = ktrace_symbols.count;

    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (symbols[middle].address <= address) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low > 0 && address - symbols[low - 1].address < symbols[low - 1].size ? &symbols[low - 1]
                                                                                 : NULL;
}

#endif
