/*
 * The sources apply in this order, so that a later one wins: the built-in command line, the
 * bootconfig, the loader's command line, and for init's arguments last the initrd's own lines.
 */
#include "bootopts/bootopts.h"

struct boot {
    struct bootopts *result;
    struct ktrace_options options;
    struct ktrace_text cmdline;
    struct ktrace_text arguments;
    bool has_config;
    bool arguments_overflowed;
};

static void warn_about(const struct boot *boot, struct ktrace_span name, const char *problem)
{
    ktrace_warn_of_word(&boot->options, &(struct ktrace_word){.name = name, .value.at = ""},
                        problem);
}

/* The one option that is this kernel's own. False for any other word. */
static bool apply_panic_stage(const struct boot *boot, const struct ktrace_word *word)
{
    KTRACE_TEXT_IN(stage, boot->result->panic_stage);

    if (!ktrace_is(&word->name, "debug.panic")) {
        return false;
    }
    if (ktrace_is_key_word(&word->value) && word->value.size < stage.capacity) {
        ktrace_print(&stage, "%.*s", KTRACE_SHOW(&word->value));
    } else {
        ktrace_warn_of_word(&boot->options, word, "not the name of an init stage; ignored");
    }
    return true;
}

static void add_word(struct ktrace_text *text, const struct ktrace_word *word, const char *quote)
{
    const size_t start = text->size;

    ktrace_print(text, "%.*s%s%s%s%.*s%s", KTRACE_SHOW(&word->name), word->adds ? "+" : "",
                 word->has_value ? "=" : "", quote, KTRACE_SHOW(&word->value), quote);
    ktrace_flatten(text, start);
}

static void add_argument(struct boot *boot, const struct ktrace_word *word)
{
    const size_t start = boot->arguments.size;

    add_word(&boot->arguments, word, "");
    ktrace_put(&boot->arguments, '\0');
    if (!ktrace_text_fits(&boot->arguments)) {
        boot->arguments.size = start;
        boot->arguments_overflowed = true;
    }
}

static void show_text(struct boot *boot, struct ktrace_span text)
{
    ktrace_trim(&text);
    ktrace_print(&boot->cmdline, "%s%.*s", boot->cmdline.size && text.size ? " " : "",
                 KTRACE_SHOW(&text));
}

static void show_word(struct boot *boot, const struct ktrace_word *word)
{
    struct ktrace_span rest = word->value;
    struct ktrace_span first;

    ktrace_print(&boot->cmdline, "%s", boot->cmdline.size ? " " : "");
    add_word(&boot->cmdline, word, ktrace_split(&rest, KTRACE_BLANKS, &first) ? "\"" : "");
}

/* Returns the words after `--`. */
static struct ktrace_span apply_command_line(struct boot *boot, const char *text)
{
    struct ktrace_span rest;
    struct ktrace_word word;

    ktrace_span_of(&rest, text != NULL ? text : "");
    ktrace_take(&rest, KTRACE_BYTE_ORDER_MARK);
    struct ktrace_span for_kernel = rest;
    for_kernel.size = ktrace_apply_words(&boot->options, &rest);
    show_text(boot, for_kernel);
    while (ktrace_next_word(&for_kernel, &word)) {
        apply_panic_stage(boot, &word);
    }
    return rest;
}

static void pass_to_init(struct boot *boot, struct ktrace_span words)
{
    struct ktrace_word word;

    show_text(boot, words);
    while (ktrace_next_word(&words, &word)) {
        add_argument(boot, &word);
    }
}

/* Gives the word of one of a key's values, and steps to the next value; 0 after the last. */
static struct ktrace_word take_value(const struct boot *boot, struct ktrace_span name,
                                     uint16_t *item)
{
    struct ktrace_word word = {name, bootconfig_text(&boot->result->config, *item), *item != 0,
                               false};

    ktrace_trim(&word.value);
    *item = boot->result->config.nodes[*item].next;
    return word;
}

static void apply_config_setting(struct boot *boot, struct ktrace_span name,
                                 const struct ktrace_key *key, uint16_t item)
{
    const bool several = boot->result->config.nodes[item].next != 0;

    if (several && key->shape == KTRACE_SHAPE_JOINED) {
        ktrace_put_span(&boot->options.settings, &name);
        for (char joint = '='; item != 0; joint = ',') {
            const struct ktrace_word word = take_value(boot, name, &item);
            ktrace_print(&boot->options.settings, "%c%.*s", joint, KTRACE_SHOW(&word.value));
        }
        ktrace_end_line(&boot->options, key->phase);
    } else if (several && key->shape != KTRACE_SHAPE_LIST) {
        warn_about(boot, name, "not a list (quote a value that has a comma); ignored");
    } else {
        do {
            const struct ktrace_word word = take_value(boot, name, &item);
            ktrace_apply_word(&boot->options, &word);
        } while (item != 0);
    }
}

static void apply_config_key(struct boot *boot, struct ktrace_span name, uint16_t item)
{
    struct ktrace_key_names names;
    const struct ktrace_key *key = ktrace_find_key(&name, &names);
    struct ktrace_span option = name;
    bool known = true;

    boot->options.in_bootconfig = key != NULL;
    if (key != NULL) {
        apply_config_setting(boot, name, key, item);
    } else if (ktrace_take(&option, "kernel.")) {
        /* As in Linux, an array repeats the word. */
        do {
            const struct ktrace_word word = take_value(boot, option, &item);
            show_word(boot, &word);
            known = ktrace_apply_word(&boot->options, &word) || apply_panic_stage(boot, &word);
        } while (item != 0);
    } else if (!ktrace_take(&option, "init.")) {
        warn_about(boot, name, "not under kernel, init, ftrace or ktrace; ignored");
    }
    boot->options.in_bootconfig = false;
    if (!known) {
        warn_about(boot, name, "unknown option; ignored");
    }
}

static void pass_config_key_to_init(struct boot *boot, struct ktrace_span name, uint16_t item)
{
    for (bool more = ktrace_take(&name, "init."); more; more = item != 0) {
        const struct ktrace_word word = take_value(boot, name, &item);
        show_word(boot, &word);
        add_argument(boot, &word);
    }
}

static void visit_config(struct boot *boot,
                         void (*visit)(struct boot *boot, struct ktrace_span name,
                                       uint16_t first_value))
{
    const struct bootconfig *config = &boot->result->config;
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
        ktrace_print(boot->options.messages, "warning: bootconfig ignored: %s\n", attached->damage);
    }
    boot->has_config =
        attached->text != NULL &&
        bootconfig_parse(&boot->result->config, attached->text, attached->size, &error);
    if (attached->text != NULL && !boot->has_config) {
        ktrace_print(boot->options.messages,
                     "warning: bootconfig ignored, for an error at %u:%u: %s\n",
                     (unsigned)error.line, (unsigned)error.column, error.message);
    }
}

static void pass_initrd_to_init(struct boot *boot, struct ktrace_span lines)
{
    struct ktrace_span first;

    if (!ktrace_take(&lines, "#ktrace-init")) {
        return;
    }
    /* A damaged trailer is still attached, and a loader may pad with zeros. */
    lines.size = ktrace_find(&lines, '\0');
    ktrace_split(&lines, "\n", &first);
    ktrace_trim(&first);
    KTRACE_EACH_ITEM (line, &lines, "\n") {
        if (first.size == 0 && line.at[0] != '#') {
            add_argument(boot, &(struct ktrace_word){.name = line, .value.at = ""});
        }
    }
}

static void collect_arguments(struct boot *boot, struct ktrace_span built_in,
                              struct ktrace_span loader)
{
    const size_t kernel_part = boot->cmdline.size;

    show_text(boot, (struct ktrace_span){"--", 2});
    const size_t init_part = boot->cmdline.size;
    pass_to_init(boot, built_in);
    visit_config(boot, pass_config_key_to_init);
    pass_to_init(boot, loader);
    if (boot->cmdline.size == init_part) {
        boot->cmdline.size = kernel_part;
    }
}

void bootopts_parse(struct bootopts *options, const struct bootopts_input *input)
{
    struct boot boot = {
        .result = options,
        .options = {{options->settings, 0, sizeof(options->settings)},
                    input->messages,
                    &options->switches,
                    .at_boot = true},
        .cmdline = {options->cmdline, 0, sizeof(options->cmdline)},
        .arguments = {options->arguments, 0, sizeof(options->arguments)},
    };
    options->switches = (struct ktrace_switches){0};
    options->panic_stage[0] = '\0';
    ktrace_print(&boot.options.settings, "ktrace.bufsize=32");
    ktrace_end_line(&boot.options, KTRACE_PHASE_RINGS);

    const struct bootconfig_attached attached = bootconfig_find(input->initrd, input->initrd_size);
    read_config(&boot, &attached);
    const struct ktrace_span built_in = apply_command_line(&boot, input->built_in);
    visit_config(&boot, apply_config_key);
    collect_arguments(&boot, built_in, apply_command_line(&boot, input->cmdline));
    pass_initrd_to_init(&boot,
                        (struct ktrace_span){(const char *)input->initrd, attached.initrd_size});

    ktrace_print(&boot.cmdline, "%s", "");
    ktrace_print(
        input->messages, "%s%s%s",
        ktrace_text_fits(&boot.cmdline)
            ? ""
            : "warning: command line: all applies, but the trace shows only 8191 bytes\n",
        boot.options.overflowed ? "warning: tracing options: those past 64 KiB are ignored\n" : "",
        boot.arguments_overflowed ? "warning: init's arguments: those past 8 KiB are ignored\n"
                                  : "");
    options->settings_size = boot.options.settings.size;
    options->arguments_size = boot.arguments.size;
}
