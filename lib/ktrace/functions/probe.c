/* What a probe does when its function is entered or returns. */
#include "probe.h"

#include "../base/bytes.h"

#if KTRACE_FUNCTIONS

KTRACE_STATIC_ASSERT(KTRACE_MAX_PAYLOAD >= 512, "probes need blocks of 1024 bytes or more");

#define PROBE_STRING_SIZE 256U

/* Gives the value or, for a string, its address. */
static bool probe_value(const struct probe_fetch *fetch, const struct ktrace_probe_context *context,
                        uint64_t *value)
{
    const struct ktrace_patcher *patcher = ktrace_functions.patcher;

    *value = fetch->source == PROBE_REGISTER ? context->registers[fetch->constant]
             : fetch->source == PROBE_RESULT ? context->result
             : fetch->source == PROBE_STACK
                 ? (uintptr_t)(context->registers + patcher->stack_offset)
                 : fetch->constant;
    if (fetch->source == PROBE_MORE_REGISTER) {
        /* A call may have passed the site just before it became a full one. */
        const bool saved = context->registers[-1] == (uintptr_t)context->registers;
        *value = saved ? *(context->registers - 2 - fetch->constant) : 0;
        if (!saved) {
            return false;
        }
    }
    for (uint32_t i = fetch->reads; i-- > 0;) {
        const uintptr_t address = *value + (uint64_t)fetch->offsets[i];
        const size_t size = i > 0 ? 8 : fetch->size;
        *value = size == 0 ? address : 0;
        if (size != 0 && !patcher->read(value, address, size)) {
            *value = 0;
            return false;
        }
    }
    if (fetch->bits != 0) {
        *value = *value << (64 - fetch->first_bit - fetch->bits) >> (64 - fetch->bits);
    }
    return true;
}

/* Prints an array as Linux shows it. One that is too long for a string ends in "...". */
static bool probe_array(char *characters, const struct probe_fetch *fetch, uintptr_t address)
{
    const struct ktrace_type *type = &ktrace_types[fetch->type];
    const uint32_t unused = 64 - 8U * type->size;
    struct ktrace_text text;

    text.data = characters, text.size = 0, text.capacity = PROBE_STRING_SIZE;
    for (size_t i = 0; i < fetch->elements; i++) {
        uint64_t value = 0;
        if (!ktrace_functions.patcher->read(&value, address + i * type->size, type->size)) {
            return false;
        }
        ktrace_put(&text, i == 0 ? '{' : ',');
        if (type->kind == KTRACE_KIND_SIGNED) {
            ktrace_print(&text, "%lld", (long long)(value << unused) >> unused);
        } else {
            ktrace_print(&text, type->name[0] == 'u' ? "%llu" : "0x%llx",
                         (unsigned long long)value);
        }
    }
    ktrace_print(&text, "}");
    if (!ktrace_text_fits(&text)) {
        ktrace_copy(characters + PROBE_STRING_SIZE - 4, "...", 4);
    }
    return true;
}

/* Reads in aligned pieces, so that it never touches a page past the string's end. */
static bool probe_string(char *text, uintptr_t address)
{
    for (size_t size = 0; size < PROBE_STRING_SIZE;) {
        const size_t end = size + 16 - (address + size) % 16;
        if (!ktrace_functions.patcher->read(text + size, address + size, end - size)) {
            return false;
        }
        for (; size < end; size++) {
            if (text[size] == '\0') {
                return true;
            }
        }
    }
    ktrace_copy(text + PROBE_STRING_SIZE - 4, "...", 4);
    return true;
}

/* Adds the arguments to a hit. The strings are copied to `texts`, and get shorter as that fills. */
static void probe_fetch_all(const struct probe *probe, const struct ktrace_probe_context *context,
                            struct ktrace_hit *hit, uint8_t *payload, char *texts)
{
    size_t used = 0;
    uint64_t faults = 0;
    uint64_t value = 0;

    for (uint32_t i = 0; i < probe->count; i++) {
        const struct probe_fetch *fetch = &probe->fetches[i];
        const char *string = ktrace_running(context->cpu)->name.text;
        bool read = fetch->source == PROBE_THREAD_NAME || probe_value(fetch, context, &value);

        if (fetch->size != 0) {
            ktrace_store_number(payload + hit->size, fetch->size, value);
            hit->size = (uint16_t)(hit->size + fetch->size);
        } else if (fetch->source == PROBE_TEXT) {
            string = (const char *)(uintptr_t)value;
        } else if (fetch->source != PROBE_THREAD_NAME) {
            /* Past a payload's size, the writer would cut it to nothing anyway. */
            const bool wanted = used < KTRACE_MAX_PAYLOAD;
            read =
                read && (!wanted || (fetch->elements > 0 ? probe_array(texts + used, fetch, value)
                                                         : probe_string(texts + used, value)));
            string = !read ? "(fault)" : wanted ? texts + used : "...";
            while (read && wanted && ((const volatile char *)texts)[used++] != '\0') {
            }
        }
        if (fetch->size == 0) {
            ktrace_add_part(&hit->parts[hit->part_count++], KTRACE_PART_STRING, string, 0);
        }
        faults |= (uint64_t)!read << i;
    }
    if (probe->may_fault) {
        ktrace_store_number(payload + hit->size, 2, faults);
        hit->size += 2;
    }
}

ktrace_instances ktrace_fire_probes(const struct ktrace_rule *rule,
                                    const struct ktrace_probe_context *context)
{
    const bool returning = context->return_address != 0;
    uint64_t payload[2 + KTRACE_MAX_FIELDS + 1];
    struct ktrace_part parts[KTRACE_MAX_FIELDS];
    char texts[KTRACE_MAX_PAYLOAD + PROBE_STRING_SIZE + 16];
    ktrace_instances waiting = 0;
    struct ktrace_hit hit;

    for (; rule != NULL && !KTRACE_LOAD(ktrace_state.frozen); rule = KTRACE_ACQUIRE(rule->next)) {
        const struct probe *probe = (const struct probe *)rule;
        if (rule->fire != NULL) {
            ktrace_hit_init(&hit, context->cpu, KTRACE_ID_FUNCTION, payload, 0);
            if (!returning) {
                rule->fire((struct ktrace_rule *)(uintptr_t)rule, &hit);
            }
            continue;
        }
        if (probe->on_return != returning) {
            /* The top bit is no instance's: an unrecorded probe may still have triggers. */
            waiting |= KTRACE_LOAD(ktrace_state.events[rule->event].recorded) | 1U << 31;
            continue;
        }
        payload[0] = context->function;
        payload[1] = context->return_address;
        ktrace_hit_init(&hit, context->cpu, rule->event, payload, returning ? 16 : 8);
        hit.lead = probe->brief ? 8 : 0;
        hit.parts = parts;
        probe_fetch_all(probe, context, &hit, (uint8_t *)payload, texts);
        ktrace_dispatch(&hit);
    }
    return waiting;
}

#endif
