/* Probes: events that settings define at the entry or the return of a function with a site. */
#ifndef KTRACE_PROBE_H
#define KTRACE_PROBE_H

#include "sites.h"

#define PROBE_MAX_READS 8U

enum probe_source {
    PROBE_REGISTER,
    PROBE_MORE_REGISTER,
    PROBE_CONSTANT,
    PROBE_RESULT,
    PROBE_STACK,
    PROBE_THREAD_NAME,
    PROBE_TEXT, /* `constant` is its address */
};

struct probe_fetch {
    uint64_t constant;                /* or the register's index */
    int32_t offsets[PROBE_MAX_READS]; /* outermost first */
    uint8_t reads;
    uint8_t source;
    uint8_t size; /* 0 for a string or an array */
    uint8_t type; /* enum ktrace_type_code, of an array's elements */
    uint8_t elements;
    uint8_t bits; /* of a bit field, which starts at `first_bit` */
    uint8_t first_bit;
};

/* A trigger on a function is one of these too, with a `fire` and no fetches. */
struct probe {
    struct ktrace_rule rule;
    uint32_t fixed_size; /* of its arguments */
    bool plain;          /* it fetches nothing but registers, at the entry */
    bool brief;          /* its records hold the function in KTRACE_FUNCTION_SIZE bytes */
    bool on_return;
    bool full;      /* it needs a full site */
    bool may_fault; /* a field `faults` then says which arguments could not be read */
    uint32_t count;
    struct probe_fetch fetches[KTRACE_MAX_FIELDS];
};

struct ktrace_probe_context {
    struct ktrace_cpu *cpu;
    uintptr_t function;
    uintptr_t return_address; /* 0 at the entry */
    uintptr_t result;
    const uintptr_t *registers;
};

/* Fires the entry or the return probes. Returns a mask that is not 0 if any awaits the return. */
ktrace_instances ktrace_fire_probes(const struct ktrace_rule *rule,
                                    const struct ktrace_probe_context *context);

#endif
