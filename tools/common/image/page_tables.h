/*
 * Finds the pages of a range that is contiguous only in virtual addresses. A dump has no registers,
 * so this starts from the other end: it looks for an entry that maps the range's first page, and
 * follows the entries after it. It knows the 4 KiB tables of x86_64, arm64 and riscv64.
 */
#ifndef TOOLS_IMAGE_PAGE_TABLES_H
#define TOOLS_IMAGE_PAGE_TABLES_H

#include "memory.h"

struct page_tables;

struct page_tables *page_tables_find(const struct memory *memory);
void page_tables_free(struct page_tables *tables);

/*
 * Calls `visit` for each mapping that holds `size` bytes from the physical `address` on. It gets
 * the range's physical pieces, in order.
 */
typedef void mapping_visit_fn(void *context, const struct segment *pieces, size_t count);
void page_tables_follow(const struct page_tables *tables, uint64_t address, uint64_t size,
                        mapping_visit_fn *visit, void *context);

#endif
