/*
 * The sources apply in this order, so that a later one wins: the built-in command line, the
 * bootconfig, the loader's command line, and for init's arguments last the initrd's own lines.
 */
#include "bootopts/bootconfig_tree.h"
#include "bootopts/options.h"

#define WARNING_SIZE 320
#define SHOWN_NAME_SIZE 128
#define SHOWN_VALUE_SIZE 64

struct boot {
    struct bootopts *options;
    const struct bootopts_input *input;
    struct bootopts_settings settings;
    struct ktrace_text cmdline;
    struct ktrace_text arguments;
    bool has_config;
    bool arguments_overflowed;
};

/* A command line, cut at its `--`. */
struct command_line {
    struct ktrace_span for_kernel;
    struct ktrace_span for_init;
};

static void add_clipped(struct ktrace_text *buffer, struct ktrace_span text, size_t limit)
{
    span_add_flat(buffer, (struct ktrace_span){text.at, text.size < limit ? text.size : limit});
    span_add(buffer, text.size > limit ? SPAN("...") : SPAN(""));
}

static void warn(const struct boot *boot, struct bootopts_word word, const char *problem)
{
    char text[WARNING_SIZE];
    struct ktrace_text message = {text, 0, sizeof(text) - 1};
    add_clipped(&message, word.name, SHOWN_NAME_SIZE);
    span_add(&message, word.has_value ? SPAN("=") : SPAN(""));
    add_clipped(&message, word.value, SHOWN_VALUE_SIZE);
    span_add(&message, SPAN(": "));
    span_add(&message, span_of(problem));
    text[message.size < message.capacity ? message.size : message.capacity] = '\0';
    boot->input->warn(boot->input->context, text);
}

static void warn_about(const struct boot *boot, struct ktrace_span name, const char *problem)
{
    warn(boot, (struct bootopts_word){.name = name, .value = SPAN("")}, problem);
}

/* Returns false for a word that is not ours. */
static bool apply_word(struct boot *boot, struct bootopts_word word)
{
    const struct bootopts_use use = {bootopts_find_option(word.name), word, &boot->settings,
                                     boot->options};
    if (use.option) {
        const char *problem = bootopts_apply_option(&use);
        if (problem) {
            warn(boot, word, problem);
        }
    } else if (bootopts_is_setting(word.name)) {
        bootopts_add_setting(&boot->settings, word.name, word);
    }
    return use.option || bootopts_is_setting(word.name);
}

static bool looks_like_ours(struct ktrace_span name)
{
    span_take(&name, "kernel.");
    return span_starts(name, "ktrace") || span_starts(name, "ftrace") ||
           span_starts(name, "trace_") || span_starts(name, "fgraph_");
}

static void add_word(struct ktrace_text *buffer, struct bootopts_word word,
                     struct ktrace_span quote)
{
    span_add_flat(buffer, word.name);
    span_add(buffer, word.adds ? SPAN("+") : SPAN(""));
    if (word.has_value) {
        span_add(buffer, SPAN("="));
        span_add(buffer, quote);
        span_add_flat(buffer, word.value);
        span_add(buffer, quote);
    }
}

static void add_argument(struct boot *boot, struct bootopts_word word)
{
    struct ktrace_text *arguments = &boot->arguments;
    const size_t start = arguments->size;
    add_word(arguments, word, SPAN(""));
    span_add(arguments, SPAN("\0"));
    if (arguments->size > arguments->capacity) {
        arguments->size = start;
        boot->arguments_overflowed = true;
    }
}

static void show_text(struct boot *boot, struct ktrace_span text)
{
    if (text.size) {
        span_add(&boot->cmdline, boot->cmdline.size ? SPAN(" ") : SPAN(""));
        span_add(&boot->cmdline, text);
    }
}

static void show_word(struct boot *boot, struct bootopts_word word)
{
    bool has_blank = false;
    for (size_t i = 0; i < word.value.size; i++) {
        has_blank |= span_is_blank(word.value.at[i]);
    }
    span_add(&boot->cmdline, boot->cmdline.size ? SPAN(" ") : SPAN(""));
    add_word(&boot->cmdline, word, has_blank ? SPAN("\"") : SPAN(""));
}

static struct command_line apply_command_line(struct boot *boot, const char *text)
{
    struct ktrace_span rest = span_trim(span_without_byte_order_mark(span_of(text)));
    struct command_line line = {.for_kernel = {rest.at, 0}};
    for (struct ktrace_span typed = bootopts_next_word(&rest);
         typed.size && !(typed.size == 2 && typed.at[0] == '-' && typed.at[1] == '-');
         typed = bootopts_next_word(&rest)) {
        const struct bootopts_word word = bootopts_split_word(typed);
        if (!apply_word(boot, word) && looks_like_ours(word.name)) {
            warn(boot, word, "unknown option; ignored");
        }
        line.for_kernel.size = (size_t)(rest.at - line.for_kernel.at);
    }
    line.for_init = span_trim(rest);
    show_text(boot, line.for_kernel);
    return line;
}

static void pass_to_init(struct boot *boot, struct ktrace_span words)
{
    show_text(boot, words);
    while (words.size) {
        add_argument(boot, bootopts_split_word(bootopts_next_word(&words)));
    }
}

static struct bootopts_word config_word(const struct bootconfig *config, struct ktrace_span name,
                                        uint16_t item)
{
    return (struct bootopts_word){name, span_trim(bootconfig_text(config, item)), item != 0, false};
}

static void apply_config_setting(struct boot *boot, struct ktrace_span name, uint16_t item)
{
    const struct bootconfig *config = &boot->options->config;
    const struct bootopts_key_kind kind = bootopts_kind_of(name);
    if (!config->nodes[item].next || kind.shape == BOOTOPTS_KEY_LIST) {
        do {
            apply_word(boot, config_word(config, name, item));
        } while ((item = config->nodes[item].next));
    } else if (kind.shape == BOOTOPTS_KEY_JOINED) {
        span_add(&boot->settings.buffer, name);
        for (struct ktrace_span joint = SPAN("="); item; item = config->nodes[item].next) {
            span_add(&boot->settings.buffer, joint);
            span_add_flat(&boot->settings.buffer, config_word(config, name, item).value);
            joint = SPAN(",");
        }
        bootopts_end_line(&boot->settings, kind.phase);
    } else {
        warn_about(boot, name, "not a list (quote a value that has a comma); ignored");
    }
}

/* As in Linux, an array repeats the word. */
static void apply_config_option(struct boot *boot, struct ktrace_span name, uint16_t item)
{
    const struct bootconfig *config = &boot->options->config;
    const struct ktrace_span option = span_from(name, SPAN("kernel.").size);
    bool known = true;
    do {
        const struct bootopts_word word = config_word(config, option, item);
        show_word(boot, word);
        known = apply_word(boot, word);
    } while ((item = config->nodes[item].next));
    if (!known) {
        warn_about(boot, name, "unknown option; ignored");
    }
}

static void apply_config_key(struct boot *boot, struct ktrace_span name, uint16_t item)
{
    if (span_starts(name, "kernel.")) {
        apply_config_option(boot, name, item);
    } else if (bootopts_is_setting(name)) {
        boot->settings.in_bootconfig = true;
        apply_config_setting(boot, name, item);
        boot->settings.in_bootconfig = false;
    } else if (!span_starts(name, "init.")) {
        warn_about(boot, name, "not under kernel, init, ftrace or ktrace; ignored");
    }
}

static void pass_config_key_to_init(struct boot *boot, struct ktrace_span name, uint16_t item)
{
    const struct bootconfig *config = &boot->options->config;
    if (span_take(&name, "init.")) {
        do {
            show_word(boot, config_word(config, name, item));
            add_argument(boot, config_word(config, name, item));
        } while ((item = config->nodes[item].next));
    }
}

static void visit_config(struct boot *boot,
                         void (*visit)(struct boot *boot, struct ktrace_span name,
                                       uint16_t first_value))
{
    const struct bootconfig *config = &boot->options->config;
    char name[BOOTCONFIG_MAX_KEY];
    for (uint16_t key = 0; boot->has_config && (key = bootconfig_next_key(config, key));) {
        const size_t size = bootconfig_key_name(config, key, name);
        visit(boot, (struct ktrace_span){name, size}, config->nodes[key].first_value);
    }
}

static void read_config(struct boot *boot, const struct bootconfig_attached *attached)
{
    struct bootconfig_error error;
    if (attached->damage) {
        warn_about(boot, SPAN("bootconfig ignored"), attached->damage);
    }
    if (!attached->text) {
        return;
    }
    boot->has_config =
        bootconfig_parse(&boot->options->config, attached->text, attached->size, &error);
    if (!boot->has_config) {
        char text[64];
        struct ktrace_text place = {text, 0, sizeof(text)};
        span_add(&place, SPAN("bootconfig ignored, for an error at "));
        span_add_number(&place, error.line);
        span_add(&place, SPAN(":"));
        span_add_number(&place, error.column);
        warn_about(boot, (struct ktrace_span){text, place.size}, error.message);
    }
}

static void pass_initrd_to_init(struct boot *boot, struct ktrace_span lines)
{
    if (!span_take(&lines, "#ktrace-init") || span_trim(span_split(&lines, '\n')).size) {
        return;
    }
    /* A damaged trailer is still attached, and a loader may pad with zeros. */
    lines.size = span_find(lines, '\0');
    while (lines.size) {
        const struct ktrace_span line = span_trim(span_split(&lines, '\n'));
        if (line.size && line.at[0] != '#') {
            add_argument(boot, (struct bootopts_word){.name = line});
        }
    }
}

static void collect_arguments(struct boot *boot, struct ktrace_span built_in,
                              struct ktrace_span loader)
{
    const size_t kernel_part = boot->cmdline.size;
    show_text(boot, SPAN("--"));
    const size_t init_part = boot->cmdline.size;
    pass_to_init(boot, built_in);
    visit_config(boot, pass_config_key_to_init);
    pass_to_init(boot, loader);
    if (boot->cmdline.size == init_part) {
        boot->cmdline.size = kernel_part;
    }
}

static void finish(struct boot *boot)
{
    if (boot->cmdline.size > boot->cmdline.capacity) {
        boot->cmdline.size = boot->cmdline.capacity;
        warn_about(boot, SPAN("command line"), "all applies, but the trace shows only 8191 bytes");
    }
    if (boot->settings.overflowed) {
        warn_about(boot, SPAN("tracing options"), "those past 64 KiB are ignored");
    }
    if (boot->arguments_overflowed) {
        warn_about(boot, SPAN("init's arguments"), "those past 8 KiB are ignored");
    }
    boot->options->cmdline[boot->cmdline.size] = '\0';
    boot->options->settings_size = boot->settings.buffer.size;
    boot->options->arguments_size = boot->arguments.size;
}

void bootopts_parse(struct bootopts *options, const struct bootopts_input *input)
{
    struct boot boot = {
        .options = options,
        .input = input,
        .settings = {.buffer = {options->settings, 0, sizeof(options->settings)}, .at_boot = true},
        .cmdline = {options->cmdline, 0, sizeof(options->cmdline) - 1},
        .arguments = {options->arguments, 0, sizeof(options->arguments)},
    };
    options->dump_after_boot = options->dump_on_panic = options->stop_on_warning = false;
    options->boot_snapshot[0] = options->panic_stage[0] = '\0';
    span_add(&boot.settings.buffer, SPAN("ktrace.bufsize=32"));
    bootopts_end_line(&boot.settings, BOOTOPTS_PHASE_RINGS);

    const struct bootconfig_attached attached = bootconfig_find(input->initrd, input->initrd_size);
    read_config(&boot, &attached);
    const struct command_line built_in = apply_command_line(&boot, input->built_in);
    visit_config(&boot, apply_config_key);
    const struct command_line loader = apply_command_line(&boot, input->cmdline);

    collect_arguments(&boot, built_in.for_init, loader.for_init);
    pass_initrd_to_init(&boot,
                        (struct ktrace_span){(const char *)input->initrd, attached.initrd_size});
    finish(&boot);
}
