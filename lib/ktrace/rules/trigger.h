/* What triggers, histograms, synthetic events and probes share. */
#ifndef KTRACE_TRIGGER_H
#define KTRACE_TRIGGER_H

#include "../settings/optional.h"

#define KTRACE_MAX_FIELDS 16U /* of a probe or a synthetic event */

/* With one CPU, masked interrupts make these atomic, and the CPU may have no instruction for it. */
#if KTRACE_MAX_CPUS > 1
#define KTRACE_ADD(word, amount) __atomic_fetch_add(&(word), (amount), __ATOMIC_RELEASE)
#define KTRACE_SWAP(word, value) __atomic_exchange_n(&(word), (value), __ATOMIC_ACQ_REL)
#define KTRACE_REPLACE(word, expected, value)                                           \
    __atomic_compare_exchange_n(&(word), &(expected), (value), false, __ATOMIC_ACQ_REL, \
                                __ATOMIC_ACQUIRE)
#else
#define KTRACE_SWAP(word, value)                     \
    __extension__({                                  \
        const __typeof__(word) ktrace_former = word; \
        (word) = (value);                            \
        ktrace_former;                               \
    })
#define KTRACE_ADD(word, amount) KTRACE_SWAP(word, (word) + (amount))
#define KTRACE_REPLACE(word, expected, value) \
    ((word) == (expected) ? ((word) = (value), true) : ((expected) = (word), false))
#endif

static inline uint32_t ktrace_instance_index(ktrace_instances bit)
{
    uint32_t index = 0;

    while (bit >> index > 1) {
        index++;
    }
    return index;
}

/* trigger.c */
bool ktrace_add_trigger(uint32_t event, const struct ktrace_span *text);
/* Splits "COMMAND if FILTER". Returns where the filter starts in the text, or 0 without one. */
size_t ktrace_split_condition(const char *text, struct ktrace_span *command);
/* Finds "SUBSYSTEM.EVENT" or "SUBSYSTEM:EVENT", or refuses. */
uint32_t ktrace_named_event(const struct ktrace_span *path);

/* histogram_setup.c */
bool ktrace_add_histogram(uint32_t event, const struct ktrace_span *text);

/* histogram.c. Pauses or resumes an instance's histograms of one event. May run on events. */
void ktrace_pause_histograms(uint32_t event, ktrace_instances instance, bool paused);

/*
 * dynamic.c. Defines the event SUBSYSTEM/NAME by the current line, with `fields` as in a schema.
 * Returns its rule of `size` bytes, or NULL. With NULL for `fields` it removes the event.
 */
void *ktrace_define_event(enum ktrace_rule_kind kind, const struct ktrace_span *name,
                          const struct ktrace_text *fields, size_t size);
/* Appends " NAME:TYPE", or refuses a name that is not a word or is there already. */
bool ktrace_add_field(struct ktrace_text *fields, const struct ktrace_span *name, const char *type);

#endif
