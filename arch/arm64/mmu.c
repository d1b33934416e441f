#include "arm.h"

static __attribute__((aligned(4096))) const uint64_t empty_root[512];

/* NOLINTNEXTLINE(readability-non-const-parameter): other architectures fill it in */
void arch_init_root(uint64_t *root)
{
    /* The kernel has a root of its own. The tables' walker must see this one as cleared. */
    __asm__ volatile("dsb ishst" : : "r"(root) : "memory");
}

void arch_switch_root(const uint64_t *root)
{
    WRITE_REGISTER("ttbr0_el1", kernel_to_physical(root != NULL ? root : empty_root));
    __asm__ volatile("isb; tlbi vmalle1; dsb nsh; isb" : : : "memory");
}
