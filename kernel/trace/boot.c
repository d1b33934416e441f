/* What the boot tells the tracer: about the kernel, its options, its warnings and its end. */
#include "kernel/boot.h"
#include "kernel/console.h"
#include "kernel/string.h"
#include "trace.h"

/* From the build. */
extern const struct ktrace_symbol kernel_symbols[];
extern const size_t kernel_symbol_count;

static char characters[0x8000];
static struct ktrace_text messages = {characters, 0, sizeof(characters)};
static bool booting = true;
static bool settings_applied;

static void note_warning(const char *message)
{
    if (booting) {
        ktrace_describe("warning %s", message);
    }
    if (settings_applied && boot_options.switches.stop_on_warning) {
        mutex_lock(&trace_mutex);
        ktrace_stop();
        mutex_unlock(&trace_mutex);
    }
}

#define SYSCALL_NAME(name) #name,

void trace_describe_kernel(void)
{
    static const char *const syscalls[] = {SYSCALL_LIST(SYSCALL_NAME)};
    static const char *const tlb_reasons[] = {"task_switch", "remote_shootdown", "local_shootdown"};

    on_warning = note_warning;
    ktrace_describe_events();
    ktrace_describe("arch " ARCH_NAME);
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

void symbols_init(void)
{
    static bool described;

    if (!described) {
        described = true;
        ktrace_use_symbols(kernel_symbols, kernel_symbol_count);
    }
}

struct ktrace_text *trace_boot_messages(void)
{
    return &messages;
}

void trace_print_boot_messages(void)
{
    static const char warning[] = "warning: ";

    for (char *line = characters, *end = line; *end != '\0'; end++) {
        if (*end != '\n') {
            continue;
        }
        *end = '\0';
        if (memcmp(line, warning, sizeof(warning) - 1) == 0) {
            console_warn("%s", line + sizeof(warning) - 1);
        } else {
            console_print("%s", line);
        }
        line = end + 1;
    }
    if (!ktrace_text_fits(&messages)) {
        console_warn("there were more warnings about settings than could be kept");
    }
    messages.size = 0;
    characters[0] = '\0';
}

void trace_init(void)
{
    ktrace_use_latency_tracers();
    ktrace_set_at_boot(boot_info.cpus, boot_options.settings, boot_options.settings_size,
                       &messages);
    /* Warnings about the settings themselves must not trip traceoff_on_warning. */
    trace_print_boot_messages();
    settings_applied = true;
    trace_heap_end_boot();
}

void trace_end_boot(void)
{
    char line[BOOTOPTS_NAME_SIZE + sizeof("ftrace.instance..snapshot")];
    struct ktrace_text setting = {line, 0, sizeof(line)};

    ktrace_end_of_boot();
    if (boot_options.switches.boot_snapshot[0] != '\0') {
        ktrace_print(&setting, "ftrace.instance.%s.snapshot", boot_options.switches.boot_snapshot);
        if (ktrace_set(line, setting.size, 0, NULL) != KTRACE_OK) {
            console_warn("ftrace_boot_snapshot: no snapshot of '%s' could be taken",
                         boot_options.switches.boot_snapshot);
        }
    }
    booting = false;
}

void trace_dump(void)
{
    static struct ktrace_reader reader;

    ktrace_dump_to_console(&reader, console_put_dump, NULL);
}
