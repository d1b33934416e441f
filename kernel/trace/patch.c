/* Rewrites function sites while the CPUs run. This file has no sites of its own. */
#include "kernel/console.h"
#include "kernel/smp.h"
#include "kernel/string.h"
#include "trace.h"

/* From the linker script. */
extern const uintptr_t function_sites[];
extern const uintptr_t function_sites_end[];

struct rendezvous {
    const uint8_t *kinds;
    uint32_t waiting;
    bool done;
};

static void write_sites(const uint8_t *kinds)
{
    static const uint8_t *const trampolines[] = {[KTRACE_SITE_OFF] = NULL,
                                                 [KTRACE_SITE_FUNCTION] = function_trampoline,
                                                 [KTRACE_SITE_GRAPH] = graph_trampoline,
                                                 [KTRACE_SITE_GENERAL] = general_trampoline};
    uintptr_t aliased_page = 0;
    uint8_t *alias = NULL;

    for (size_t i = 0; function_sites + i < function_sites_end; i++) {
        const uintptr_t site = function_sites[i];
        uint8_t code[ARCH_MAX_SITE];
        const size_t size =
            arch_site_code(site, kinds != NULL ? (uintptr_t)trampolines[kinds[i]] : 0, code);
        if (memcmp((const void *)site, code, size) == 0) {
            continue;
        }
        /* Functions are aligned, so a site never crosses a page. */
        if (alias == NULL || site / PAGE_SIZE != aliased_page) {
            aliased_page = site / PAGE_SIZE;
            alias = arch_alias_text(site);
        }
        memcpy(alias + site % PAGE_SIZE, code, size);
        arch_sync_instructions((const void *)site, size);
    }
    arch_alias_text(0);
}

/* Every CPU waits here, where there are no sites, while one of them writes. */
static void patch_in_rendezvous(void *argument)
{
    struct rendezvous *rendezvous = argument;

    __atomic_fetch_or(&rendezvous->waiting, 1U << arch_cpu(), __ATOMIC_ACQ_REL);
    if (arch_cpu() == 0) {
        while ((online_cpus & ~KTRACE_ACQUIRE(rendezvous->waiting)) != 0) {
            spin_wait();
        }
        write_sites(rendezvous->kinds);
        KTRACE_RELEASE(rendezvous->done, true);
    }
    while (!KTRACE_ACQUIRE(rendezvous->done)) {
        spin_wait();
    }
    arch_serialize();
}

static void patch_sites(const uint8_t *kinds)
{
    struct rendezvous rendezvous = {.kinds = kinds};

    smp_call(UINT32_MAX, patch_in_rendezvous, &rendezvous);
}

void ftrace_init(void)
{
    static const struct ktrace_inspector inspector = {trace_context, trace_backtrace};
    static struct ktrace_patcher patcher = {.patch = patch_sites, .read = trace_read_safely};

    ktrace_use_inspector(&inspector);
    /* Compilers leave several no-ops, between which a thread could be when its site is patched. */
    patch_sites(NULL);
    arch_describe_patcher(&patcher);
    patcher.return_trampoline = (uintptr_t)return_trampoline;
    patcher.sites = function_sites;
    patcher.site_count = (size_t)(function_sites_end - function_sites);
    if (ktrace_use_patcher(&patcher) != KTRACE_OK) {
        console_warn("there is not enough memory for function tracing");
    }
}
