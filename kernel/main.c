/* The boot: named stages on the boot thread, which then becomes init. */
#include "boot.h"
#include "console.h"
#include "page.h"
#include "process.h"
#include "smp.h"
#include "string.h"
#include "trace/trace.h"

struct boot_info boot_info;
struct bootopts boot_options;
uint64_t clock_hz;

static uintptr_t firmware_data;
static char init_arguments[sizeof("init") + BOOTOPTS_ARGUMENTS_SIZE] = "init";
static size_t init_arguments_size = sizeof("init");

void boot_add_range(struct range *ranges, size_t *count, uint64_t start, uint64_t size)
{
    if (*count < MAX_RANGES && size > 0) {
        ranges[(*count)++] = (struct range){start, start + size};
    }
}

static void options_init(void)
{
    trace_describe_kernel();
    arch_read_boot_info(firmware_data, &boot_info);
    console_print("ktrace kernel: boot %u on " ARCH_NAME, ktrace_live_root()->header.boot_id);

    const struct bootopts_input input = {
        .built_in = built_in_cmdline,
        .cmdline = boot_info.cmdline,
        .initrd = physical_to_kernel(boot_info.initrd.start),
        .initrd_size = boot_info.initrd.end - boot_info.initrd.start,
        .messages = &trace_boot_messages,
    };
    bootopts_parse(&boot_options, &input);
    trace_take_options();
    memcpy(init_arguments + init_arguments_size, boot_options.arguments,
           boot_options.arguments_size);
    init_arguments_size += boot_options.arguments_size;
    if (boot_info.cpus > MAX_CPUS) {
        console_warn("using %u of the %u CPUs", MAX_CPUS, boot_info.cpus);
        boot_info.cpus = MAX_CPUS;
    }
}

static void memory_init(void)
{
    page_init();
    trace_use_heap();
}

static void clock_init(void)
{
    clock_hz = arch_measure_clock();
    ktrace_set_clock_rate(clock_hz);
}

static void irq_init(void)
{
    arch_init_interrupts();
    arch_init_cpu_interrupts();
}

static void user_init(void)
{
    if (process_prepare_init(init_arguments, init_arguments_size, tracer_type.clone()) != OK) {
        panic("there is not enough memory to start init");
    }
}

/* clang-format off */
#define STAGE(function) {#function, function}
/* clang-format on */

static const struct {
    const char *name;
    void (*run)(void);
} stages[] = {
    STAGE(options_init), STAGE(symbols_init), STAGE(memory_init), STAGE(clock_init),
    STAGE(ftrace_init),  STAGE(trace_init),   STAGE(irq_init),    STAGE(sched_init),
    STAGE(smp_init),     STAGE(user_init),
};

static __attribute__((noinline)) void run_stages(void)
{
    for (size_t i = 0; i < sizeof(stages) / sizeof(stages[0]); i++) {
        KTRACE(initcall_start, (uintptr_t)stages[i].run);
        stages[i].run();
        if (ktrace_same_text(stages[i].name, boot_options.panic_stage)) {
            panic("debug.panic asked for one in %s", stages[i].name);
        }
        KTRACE(initcall_finish, (uintptr_t)stages[i].run, OK);
    }
    if (boot_options.panic_stage[0] != '\0') {
        console_warn("debug.panic: there is no init stage '%s'", boot_options.panic_stage);
    }
}

void kernel_main(uint64_t first_tick, uintptr_t firmware)
{
    firmware_data = firmware;
    arch_init_cpu(0);
    ktrace_start_cpu(0);
    trace_start_early(first_tick);
    thread_adopt_boot();
    KTRACE(cpu_online, 0);
    run_stages();
    ktrace_boot_done();
    process_enter();
}
