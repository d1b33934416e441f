/* The patcher of functions.h, made of the pack. One CPU writes the sites while the others wait. */
#include "../base/heap.h"
#include "../core/cpus.h"
#include "glue.h"

#if KTRACE_FUNCTIONS && defined(KTRACE_ARCH_SITE_SIZE)

#define PATCH_PAGE_SIZE 4096U

/* From the linker. Weak, so that a kernel with no sites still links. */
extern const uintptr_t patch_entries[] __asm__("__start___patchable_function_entries")
    __attribute__((weak));
extern const uintptr_t patch_entries_end[] __asm__("__stop___patchable_function_entries")
    __attribute__((weak));
extern const char ktrace_function_trampoline[], ktrace_graph_trampoline[],
    ktrace_general_trampoline[], ktrace_full_trampoline[], ktrace_return_trampoline[];

static struct ktrace_patcher patch_patcher;

typedef volatile KTRACE_ARCH_CODE_UNIT __attribute__((may_alias)) patch_unit;

static inline uint64_t patch_load(uintptr_t address)
{
    uint64_t code = 0;

#pragma GCC unroll 8
    for (size_t i = 0; i < KTRACE_ARCH_SITE_SIZE / sizeof(patch_unit); i++) {
        code |= (uint64_t)((patch_unit *)address)[i] << 8 * sizeof(patch_unit) * i;
    }
    return code;
}

/* With NULL for `argument` it makes each site one no-op, which no thread can then be inside. */
static void patch_write_sites(const void *argument)
{
    static const char *const trampolines[] = {NULL, ktrace_function_trampoline,
                                              ktrace_graph_trampoline, ktrace_general_trampoline,
                                              ktrace_full_trampoline};
    uint8_t *(*const alias_text)(uintptr_t) = ktrace_glue.kernel->alias_text;
    const uint8_t *kinds = argument;
    uint8_t *written = (uint8_t *)(uintptr_t)(patch_patcher.sites + patch_patcher.site_count);
    uintptr_t page = 0 - (uintptr_t)PATCH_PAGE_SIZE; /* no code lies there */
    uintptr_t alias = 0;

    for (size_t i = 0; i < patch_patcher.site_count; i++) {
        const uintptr_t site = patch_patcher.sites[i];
        const uint8_t kind = kinds != NULL ? kinds[i] : KTRACE_SITE_OFF;
        if (kinds != NULL && kind == written[i]) {
            continue;
        }
        const uint64_t code = ktrace_arch_site_code(site, kind, (uintptr_t)trampolines[kind]);
#pragma GCC unroll 8
        for (size_t done = 0; done < KTRACE_ARCH_SITE_SIZE; done += sizeof(patch_unit)) {
            if (__builtin_expect(site + done - page >= PATCH_PAGE_SIZE, 0)) {
                page = (site + done) / PATCH_PAGE_SIZE * PATCH_PAGE_SIZE;
                alias = alias_text != NULL ? (uintptr_t)alias_text(page) : page;
            }
            /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): no code lies at 0 */
            *(patch_unit *)(alias + site + done - page) = (KTRACE_ARCH_CODE_UNIT)(code >> 8 * done);
        }
        ktrace_arch_sync_text(site, KTRACE_ARCH_SITE_SIZE);
        written[i] = kind;
    }
    if (alias_text != NULL) {
        alias_text(0);
    }
}

static void patch_sites(const uint8_t *kinds)
{
    ktrace_meet_cpus(ktrace_glue.kernel->interrupt_cpus, patch_write_sites, kinds);
}

static bool patch_cannot_read(void *to, uintptr_t address, size_t size)
{
    (void)to;
    (void)address;
    (void)size;
    return false;
}

static int32_t patch_refuse(const char *reason)
{
    ktrace_say("warning: there is no function tracing: %s", reason);
    return KTRACE_ERR_NOT_SUPPORTED;
}

/* The handlers call these hooks, so tracing one would never end. */
static bool patch_is_hook(uintptr_t site)
{
    const struct ktrace_kernel *kernel = ktrace_glue.kernel;

    return site - (uintptr_t)kernel->context <= 4 || site - (uintptr_t)kernel->stack_top <= 4 ||
           site - (uintptr_t)kernel->read <= 4;
}

int32_t ktrace_use_sites(void)
{
    static const char *const registers[] = {KTRACE_ARCH_REGISTERS};
    static const char *const more_registers[] = {KTRACE_ARCH_MORE_REGISTERS, NULL};
    struct ktrace_patcher *patcher = &patch_patcher;
    const size_t entries = (size_t)(patch_entries_end - patch_entries);
    const struct ktrace_symbol *own = ktrace_symbol_at((uintptr_t)ktrace_use_sites);
    /* The sites, and then the kind that each was last made. */
    uintptr_t *sites = ktrace_allocate(entries * (sizeof(uintptr_t) + 1) + 1);

    if (sites == NULL || ktrace_glue.kernel == NULL) {
        return patch_refuse(sites == NULL ? "there is no heap, or not enough in it"
                                          : "ktrace_start_kernel() must come first");
    }
    if (own == NULL || own->address != (uintptr_t)ktrace_use_sites) {
        ktrace_say(
            "warning: the table of symbols is missing or stale, so functions have no true names");
    }
    for (size_t i = 0; i < entries; i++) {
        /* A linker leaves 0 for a function that it dropped. Some compilers list the landing pad. */
        const uintptr_t entry = patch_entries[i];
        if (entry == 0) {
            continue;
        }
        uint64_t code = patch_load(entry);
        const uintptr_t site = KTRACE_ARCH_LANDING_PAD((uint32_t)code) ? entry + 4 : entry;
        code = site != entry ? patch_load(site) : code;
        if (!KTRACE_ARCH_IS_FRESH_SITE(code)) {
            return patch_refuse("-fpatchable-function-entry has the wrong number");
        }
        if (site - (uintptr_t)ktrace_use_sites <= 4) {
            return patch_refuse("ktrace.c must be built without -fpatchable-function-entry");
        }
        sites[patcher->site_count] = site;
        patcher->site_count += !patch_is_hook(site);
    }
    if (patcher->site_count == 0) {
        return patch_refuse("nothing was built with -fpatchable-function-entry");
    }
    patcher->sites = sites;
    patcher->patch = patch_sites;
    patcher->read = ktrace_glue.kernel->read != NULL ? ktrace_glue.kernel->read : patch_cannot_read;
    patcher->return_trampoline = (uintptr_t)ktrace_return_trampoline;
    patcher->registers = registers;
    patcher->register_count = sizeof(registers) / sizeof(registers[0]);
    patcher->more_registers = more_registers;
    patcher->result_register = KTRACE_ARCH_RESULT_REGISTER;
    patcher->stack_offset = KTRACE_ARCH_STACK_OFFSET;
    patcher->slot_offset = KTRACE_ARCH_SLOT_OFFSET;
    patch_sites(NULL);
    return ktrace_use_patcher(patcher) == KTRACE_OK
               ? KTRACE_OK
               : patch_refuse("there is not enough memory, or there are over 32767 sites");
}

#endif
