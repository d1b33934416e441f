/* ktrace_set(): splits the text into lines, finds each one's instance, and applies its key. */
#include "bytes.h"
#include "optional.h"

#if KTRACE_SETTINGS

#define SETTINGS_MAX_SIZE 65536U
#define SETTINGS_DEFAULT_RING_BYTES (352U * KTRACE_BLOCK_SIZE)
#define SETTINGS_HUGE ((uint64_t)1 << 50) /* sizes stop here, so that they never overflow */

bool ktrace_next_setting(struct ktrace_span *rest, struct ktrace_span *key,
                         struct ktrace_span *value, char *operation)
{
    do {
        if (!ktrace_next_item(rest, "\n", value)) {
            return false;
        }
    } while (value->at[0] == '#');
    *operation = ktrace_split(value, "=", key) ? '=' : ' ';
    if (*operation == '=' && key->size > 0 && key->at[key->size - 1] == '+') {
        *operation = '+';
        key->size--;
    }
    ktrace_trim(key);
    ktrace_trim(value);
    ktrace_unquote(value);
    return true;
}

bool ktrace_value_as_switch(bool *on)
{
    const int32_t index = ktrace_index_in(&ktrace_draft.value, "0 1 off on false true no yes");

    *on = ktrace_draft.value.size == 0 || index % 2 == 1;
    return *on || index >= 0 ||
           ktrace_refuse("'%.*s' is neither 1 nor 0", KTRACE_SHOW(&ktrace_draft.value));
}

bool ktrace_value_as_number(uint64_t most, uint64_t *value)
{
    return (ktrace_to_number(&ktrace_draft.value, 10, value) && *value <= most) ||
           ktrace_refuse("'%.*s' is not a number from 0 to %llu", KTRACE_SHOW(&ktrace_draft.value),
                         (unsigned long long)most);
}

static int32_t settings_choose(const char *keywords)
{
    const int32_t index = ktrace_index_in(&ktrace_draft.value, keywords);

    if (index < 0) {
        ktrace_refuse("'%.*s' is not one of: %s", KTRACE_SHOW(&ktrace_draft.value), keywords);
    }
    return index;
}

static struct ktrace_instance_settings *settings_instance(void)
{
    return &ktrace_draft.instances[ktrace_draft.index];
}

/* For actions, which do nothing when set to 0. */
static bool settings_asked(void)
{
    bool on = false;
    return ktrace_value_as_switch(&on) && on;
}

static void settings_switch_instance(bool on)
{
    ktrace_draft.on = (ktrace_draft.on & ~ktrace_draft_bit()) | (on ? ktrace_draft_bit() : 0);
    ktrace_draft.on_named |= ktrace_draft_bit();
}

static void settings_tracing_on(void)
{
    bool on = false;

    if (ktrace_value_as_switch(&on)) {
        settings_switch_instance(on);
    }
}

static void settings_mode(void)
{
    const int32_t mode = settings_choose(KTRACE_MODE_NAMES);

    if (mode >= 0) {
        settings_instance()->mode = (uint32_t)mode;
    }
}

static void settings_ring_bytes(uint64_t bytes)
{
    uint64_t rest = 0;
    const uint64_t slots = ktrace_divide(bytes, KTRACE_BLOCK_SIZE, &rest);

    if (bytes > 0 && slots < 2) {
        ktrace_refuse("a ring needs at least %u bytes", 2U * KTRACE_BLOCK_SIZE);
    } else {
        settings_instance()->ring_bytes = bytes - rest;
    }
}

static void settings_buffer_size(void)
{
    struct ktrace_span rest;
    uint64_t bytes = 0;

    ktrace_span_copy(&rest, &ktrace_draft.value);
    const bool valid = ktrace_take_number(&rest, 10, &bytes);
    ktrace_trim(&rest);
    int32_t unit = rest.size == 0 ? 0 : ktrace_index_in(&rest, "b b b k kb kib m mb mib g gb gib");
    if (!valid || unit < 0) {
        ktrace_refuse("'%.*s' is not a size such as 512K or 4M", KTRACE_SHOW(&ktrace_draft.value));
        return;
    }
    for (; unit >= 3 && bytes < SETTINGS_HUGE; unit -= 3) {
        bytes <<= 10;
    }
    bytes = bytes < SETTINGS_HUGE ? bytes : SETTINGS_HUGE;
    settings_ring_bytes(bytes > 0 ? bytes + KTRACE_BLOCK_SIZE - 1 : 0);
}

static void settings_bufsize(void)
{
    uint64_t mebibytes = 0;
    uint64_t unused = 0;

    if (ktrace_value_as_number(UINT64_MAX, &mebibytes)) {
        settings_ring_bytes(
            ktrace_divide(mebibytes < SETTINGS_HUGE >> 20 ? mebibytes << 20 : SETTINGS_HUGE,
                          ktrace_state.cpu_count, &unused));
    }
}

static void settings_cpumask(void)
{
    uint64_t mask = 0;
    uint64_t present = 0;

    for (uint32_t cpu = 0; cpu < ktrace_state.cpu_count; cpu++) {
        present = present << 1 | 1;
    }
    if (!ktrace_to_number(&ktrace_draft.value, 16, &mask)) {
        ktrace_refuse("'%.*s' is not a mask in hex", KTRACE_SHOW(&ktrace_draft.value));
        return;
    }
    if ((mask & present) == 0) {
        ktrace_tell("warning", "it names none of the %u CPUs, so nothing is recorded",
                    (unsigned)ktrace_state.cpu_count);
    }
    ktrace_draft_tracing()->skipped_cpus = present & ~mask;
}

static void settings_option(struct ktrace_span *name)
{
    const bool on = !ktrace_take(name, "no");
    const int32_t index = ktrace_index_in(name, KTRACE_OPTION_NAMES);
    uint32_t *options = &ktrace_draft_tracing()->options;

    if (index == 0 && on && ktrace_settings.inspector.backtrace == NULL) {
        ktrace_refuse("this target cannot trace its stack");
    } else if (index >= 0) {
        *options = (*options & ~(1U << index)) | (uint32_t)on << index;
    } else if (ktrace_is(name, "overwrite")) {
        settings_instance()->mode = on ? KTRACE_CIRCULAR : KTRACE_ONESHOT;
    } else if (ktrace_index_in(
                   name, "print-parent context-info irq-info markers record-cmd record-tgid "
                         "sym-offset sym-addr event-fork function-fork latency-format raw hex bin "
                         "verbose annotate sleep-time graph-time funcgraph-cpu funcgraph-duration "
                         "funcgraph-overhead funcgraph-proc funcgraph-abstime funcgraph-tail "
                         "funcgraph-overrun funcgraph-retval-hex") >= 0) {
        ktrace_tell("warning", "the option '%s%.*s' has no meaning here", on ? "" : "no",
                    KTRACE_SHOW(name));
    } else {
        ktrace_refuse("no option '%.*s'; there are: overwrite " KTRACE_OPTION_NAMES,
                      KTRACE_SHOW(name));
    }
}

static void settings_options(void)
{
    struct ktrace_span name;

    while (ktrace_next_item(&ktrace_draft.value, "," KTRACE_BLANKS, &name)) {
        settings_option(&name);
    }
}

static void settings_trace_clock(void)
{
    settings_choose("local global mono mono_raw boot perf x86-tsc");
}

static void settings_alloc_snapshot(void)
{
    bool on = false;

    if (ktrace_value_as_switch(&on)) {
        ktrace_draft_tracing()->spare = on;
    }
}

static void settings_snapshot(void)
{
    if (settings_asked()) {
        ktrace_draft_tracing()->spare = true;
        ktrace_draft.swapped |= ktrace_draft_bit();
    }
}

static void settings_rewind(void)
{
    ktrace_draft.rewound |= settings_asked() ? ktrace_draft_bit() : 0;
}

static void settings_zero(void)
{
    if (settings_asked() && ktrace_state.synchronize == NULL && ktrace_state.cpu_count > 1) {
        ktrace_refuse("this target cannot wait for its other CPUs");
    } else if (settings_asked()) {
        ktrace_draft.zeroed |= ktrace_draft_bit();
    }
}

static void settings_reset(void)
{
    if (settings_asked()) {
        ktrace_draft_reset();
    }
}

static void settings_remove(void)
{
    if (!settings_asked()) {
        return;
    }
    if (ktrace_draft.index == 0) {
        ktrace_refuse("main cannot be removed; bufsize=0 gives its memory back");
        return;
    }
    ktrace_draft_reset();
    settings_switch_instance(false);
    ktrace_zero(settings_instance(), sizeof(struct ktrace_instance_settings));
    ktrace_draft.removed |= ktrace_draft_bit();
}

static void settings_tracer(void)
{
    const int32_t tracer = settings_choose(KTRACE_TRACER_NAMES);

    if (tracer > 0 && !(ktrace_settings.tracers & 1U << tracer)) {
        ktrace_refuse("this target has no tracer '%.*s'", KTRACE_SHOW(&ktrace_draft.value));
    } else if (tracer >= 0) {
        ktrace_draft_tracing()->tracer = (uint32_t)tracer;
        /* The worst case may come at any time, so there must always be room for it. */
        if (tracer >= KTRACE_TRACER_IRQSOFF) {
            settings_instance()->mode = KTRACE_CIRCULAR;
        }
    }
}

static void settings_pids(void)
{
    struct ktrace_tracing *tracing = ktrace_draft_tracing();
    struct ktrace_span item;

    tracing->pid_count = ktrace_draft.appends ? tracing->pid_count : 0;
    while (ktrace_next_item(&ktrace_draft.value, "," KTRACE_BLANKS, &item)) {
        if (tracing->pid_count == KTRACE_MAX_PIDS) {
            ktrace_refuse("it takes at most %u ids", KTRACE_MAX_PIDS);
            return;
        }
        if (ktrace_to_number(&item, 10, &tracing->pids[tracing->pid_count])) {
            tracing->pid_count++;
        } else {
            ktrace_refuse("'%.*s' is not a process or thread id", KTRACE_SHOW(&item));
        }
    }
}

static void settings_max_depth(void)
{
    uint64_t depth = 0;

    if (ktrace_value_as_number(UINT32_MAX, &depth)) {
        ktrace_draft_tracing()->max_depth = (uint32_t)depth;
    }
}

static void settings_threshold(void)
{
    static const uint32_t nanoseconds[] = {1, 1000, 1000000};
    struct ktrace_span rest;
    uint64_t count = 0;

    ktrace_span_copy(&rest, &ktrace_draft.value);
    const bool valid = ktrace_take_number(&rest, 10, &count) && count < (uint64_t)1 << 40;
    const int32_t unit = rest.size == 0 ? 1 : ktrace_index_in(&rest, "ns us ms");
    if (valid && unit >= 0) {
        ktrace_draft_tracing()->threshold = ktrace_multiply(count, nanoseconds[unit]);
    } else {
        ktrace_refuse("'%.*s' is not a time such as 100us", KTRACE_SHOW(&ktrace_draft.value));
    }
}

static void settings_shadow_depth(void)
{
    ktrace_set_shadow_depth();
}

static const struct {
    const char *name;
    void (*apply)(void);
} settings_keys[] = {
    {"tracing_on", settings_tracing_on},
    {"mode", settings_mode},
    {"buffer_size", settings_buffer_size},
    {"bufsize", settings_bufsize},
    {"cpumask", settings_cpumask},
    {"options", settings_options},
    {"trace_clock", settings_trace_clock},
    {"alloc_snapshot", settings_alloc_snapshot},
    {"snapshot", settings_snapshot},
    {"rewind", settings_rewind},
    {"zero", settings_zero},
    {"reset", settings_reset},
    {"remove", settings_remove},
    {"grpmask", ktrace_set_grpmask},
    {"groups", ktrace_set_groups},
    {"events", ktrace_set_events},
    {"tracer", settings_tracer},
    {"ftrace.pids", settings_pids},
    {"ftrace.graph_max_depth", settings_max_depth},
    {"ftrace.graph_threshold", settings_threshold},
    {"shadow_depth", settings_shadow_depth},
};

static void settings_apply_key(struct ktrace_span *key)
{
    struct ktrace_nearest nearest;
    struct ktrace_span name;

    for (size_t i = 0; i < sizeof(settings_keys) / sizeof(settings_keys[0]); i++) {
        if (ktrace_is(key, settings_keys[i].name)) {
            settings_keys[i].apply();
            return;
        }
    }
    ktrace_span_copy(&name, key);
    if (ktrace_take(&name, "event.")) {
        ktrace_set_event_key(&name);
        return;
    }
    if (ktrace_take(&name, "ftrace.") && ktrace_index_in(&name, KTRACE_LIST_NAMES) >= 0) {
        ktrace_set_function_list(
            (enum ktrace_function_list)ktrace_index_in(&name, KTRACE_LIST_NAMES));
        return;
    }
    ktrace_nearest_init(&nearest, key);
    for (size_t i = 0; i < sizeof(settings_keys) / sizeof(settings_keys[0]); i++) {
        ktrace_span_of(&name, settings_keys[i].name);
        ktrace_nearest_offer(&nearest, &name);
    }
    ktrace_refuse("unknown key%s", ktrace_nearest_hint(&nearest));
}

static bool settings_name_valid(const struct ktrace_span *name)
{
    struct ktrace_span rest;
    struct ktrace_span word;

    ktrace_span_copy(&rest, name);
    while (ktrace_take_word(&rest, &word) || ktrace_take(&rest, "-")) {
    }
    return rest.size == 0 && name->size > 0 && name->size < KTRACE_INSTANCE_NAME_SIZE;
}

/* Makes the named instance the draft's current one, and creates it if `create`. */
static bool settings_select(const struct ktrace_span *name, bool create)
{
    struct ktrace_draft *draft = &ktrace_draft;
    uint32_t free = 0;

    if (!settings_name_valid(name)) {
        return ktrace_refuse("an instance's name has 1 to 31 letters, digits, '_' and '-'");
    }
    for (uint32_t index = KTRACE_MAX_INSTANCES; index-- > 0;) {
        if (ktrace_is_name(name, draft->instances[index].name)) {
            draft->index = index;
            return true;
        }
        free = draft->instances[index].name[0] == '\0' && !(draft->removed & 1U << index) ? index
                                                                                          : free;
    }
    if (!create) {
        return ktrace_refuse("no instance '%.*s'", KTRACE_SHOW(name));
    }
    if (free == 0) {
        return ktrace_refuse("there are already %u instances", (unsigned)KTRACE_MAX_INSTANCES);
    }
    draft->index = free;
    ktrace_copy(settings_instance()->name, name->at, name->size);
    settings_instance()->ring_bytes = SETTINGS_DEFAULT_RING_BYTES;
    settings_instance()->mode = KTRACE_CIRCULAR;
    ktrace_draft_reset();
    settings_switch_instance(true);
    return true;
}

/* Applies the line if it defines an event, which other lines may name whatever the order. */
static bool settings_define(const struct ktrace_span *key, bool apply)
{
    struct ktrace_span rest;
    struct ktrace_span name;

    ktrace_span_copy(&rest, key);
    const bool probe = ktrace_take(&rest, "event.kprobes.");
    if ((!probe && !ktrace_take(&rest, "event.synthetic.")) || !ktrace_split(&rest, ".", &name) ||
        !ktrace_is(&rest, probe ? "probes" : "fields")) {
        return false;
    }
    if (apply && probe) {
        ktrace_define_probe(&name);
    }
    if (apply && !probe) {
        ktrace_define_synthetic(&name);
    }
    return true;
}

static void settings_apply_line(bool definitions)
{
    struct ktrace_span key;
    struct ktrace_span name;

    ktrace_span_copy(&key, &ktrace_draft.key);
    ktrace_span_of(&name, "main");
    const bool known = ktrace_take(&key, "ftrace.") || ktrace_take(&key, "ktrace.");
    const bool named = known && ktrace_take(&key, "instance.");
    if (named) {
        ktrace_split(&key, ".", &name);
    }
    if (definitions) {
        settings_define(&key, known);
    } else if (!known) {
        ktrace_refuse("unknown key; a setting starts with 'ftrace.' or 'ktrace.'");
    } else if (settings_select(&name, ktrace_index_in(&key, "remove rewind") < 0) &&
               !(named && key.size == 0) && !settings_define(&key, false)) {
        settings_apply_key(&key);
    }
}

static bool settings_text_valid(const char *text, size_t size)
{
    ktrace_draft.lenient = ktrace_draft.at_boot;
    if (size > SETTINGS_MAX_SIZE) {
        return ktrace_refuse("the settings are longer than %u bytes", SETTINGS_MAX_SIZE);
    }
    for (size_t i = 0; i < size; i++) {
        if (text[i] == '\0') {
            return ktrace_refuse("the settings hold a zero byte; they must be plain text");
        }
    }
    return true;
}

static int32_t settings_apply(const char *text, size_t size, uint32_t flags)
{
    struct ktrace_draft *draft = &ktrace_draft;
    struct ktrace_span rest;
    char operation = 0;

    ktrace_span_set(&draft->text, text, settings_text_valid(text, size) ? size : 0);
    draft->lenient = flags & KTRACE_SET_LENIENT;
    if (draft->text.size >= 3 && text[0] == '\xef' && text[1] == '\xbb' && text[2] == '\xbf') {
        ktrace_span_skip(&draft->text, 3);
    }
    for (uint32_t pass = 0; pass < 2; pass++) {
        ktrace_span_copy(&rest, &draft->text);
        while (draft->status == KTRACE_OK &&
               ktrace_next_setting(&rest, &draft->key, &draft->value, &operation)) {
            draft->appends = operation == '+';
            settings_apply_line(pass == 0);
        }
    }
    if (draft->status == KTRACE_OK) {
        ktrace_draft_prepare();
    }
    if (draft->status == KTRACE_OK && !(flags & KTRACE_SET_CHECK)) {
        ktrace_draft_commit();
    } else {
        ktrace_release_draft_buffers();
        ktrace_draft_abandon();
    }
    return draft->status;
}

int32_t ktrace_set(const char *text, size_t size, uint32_t flags, struct ktrace_text *messages)
{
    if (flags & ~(uint32_t)(KTRACE_SET_LENIENT | KTRACE_SET_CHECK)) {
        return KTRACE_ERR_INVALID_ARGS;
    }
    ktrace_draft_begin(flags, messages);
    return settings_apply(text, size, flags);
}

void ktrace_set_at_boot(uint32_t cpus, const char *text, size_t size, struct ktrace_text *messages)
{
    ktrace_state.cpu_count = cpus < KTRACE_MAX_CPUS ? cpus : KTRACE_MAX_CPUS;
    ktrace_state.root->header.cpus = (uint16_t)ktrace_state.cpu_count;
    ktrace_draft_begin(KTRACE_SET_LENIENT, messages);
    ktrace_draft.at_boot = true;
    ktrace_draft_reset();
    settings_apply(text, size, KTRACE_SET_LENIENT);
}

#endif
