/* Tells the library about this kernel, and starts it in the stages of the boot. */
#include "kernel/boot.h"
#include "kernel/console.h"
#include "kernel/smp.h"
#include "kernel/vm.h"
#include "ktrace/glue/glue.h"
#include "trace.h"

static char characters[0x8000];
struct ktrace_text trace_boot_messages = {characters, 0, sizeof(characters)};

static void interrupt_cpus(void)
{
    smp_send_ipi(KTRACE_LOAD(online_cpus) & ~(1U << arch_cpu()), "trace");
}

static void note_warning(const char *message)
{
    if (ktrace_on_warning(message)) {
        mutex_lock(&trace_mutex);
        ktrace_stop();
        mutex_unlock(&trace_mutex);
    }
}

static void note_panic(const char *message)
{
    symbols_init(); /* in case the boot has not come that far */
    ktrace_on_panic(message);
}

void trace_start_early(uint64_t first_tick)
{
    static const struct ktrace_kernel kernel = {
        .events = &ktrace_events,
        .memory = (void *)(DIRECT_MAP + KERNEL_PHYSICAL + KERNEL_SPACE),
        .size = RECOVERY_AREA_SIZE,
        .keep_previous = true,
        .own_heap = true,
        .late_dump = true,
        .put = console_put_dump,
        .interrupt_cpus = interrupt_cpus,
        .stack_top = trace_stack_top,
        .context = trace_context,
        .alias_text = arch_alias_text,
        .read = trace_read_safely,
        .copy_in = copy_from_user,
        .copy_out = copy_to_user,
        .writable = user_range_writable,
    };

    ktrace_start_kernel_rings(&kernel, first_tick);
    on_panic = note_panic;
}

#define SYSCALL_NAME(name) #name,

void trace_describe_kernel(void)
{
    static const char *const syscalls[] = {SYSCALL_LIST(SYSCALL_NAME)};
    static const char *const tlb_reasons[] = {"task_switch", "remote_shootdown", "local_shootdown"};

    on_warning = note_warning;
    ktrace_describe_kernel();
    for (uint32_t i = 0; i < SYSCALL_COUNT; i++) {
        ktrace_describe("name syscall %u %s", i, syscalls[i]);
    }
    for (uint32_t i = 0; i < sizeof(tlb_reasons) / sizeof(tlb_reasons[0]); i++) {
        ktrace_describe("name tlb_reason %u %s", i, tlb_reasons[i]);
    }
    ktrace_describe("tracer_stage symbols_init");
    ktrace_describe("tracer_stage ftrace_init");
    ktrace_describe("tracer_stage trace_init");
}

void trace_take_options(void)
{
    ktrace_describe("cmdline %s", boot_options.cmdline);
    ktrace_say_messages(&trace_boot_messages);
    ktrace_glue.switches = boot_options.switches;
}

void symbols_init(void)
{
    static bool described;

    if (!described) {
        described = true;
        ktrace_use_symbol_table(&ktrace_symbol_table);
    }
}

void ftrace_init(void)
{
    ktrace_use_sites();
}

void trace_init(void)
{
    ktrace_use_latency_tracers();
    ktrace_apply_boot_settings(boot_info.cpus, boot_options.settings, boot_options.settings_size,
                               &trace_boot_messages);
    trace_heap_end_boot();
}
