/*
 * The function graph from -finstrument-functions. Build the library and the port without that flag.
 *
 * The hooks keep each thread's open calls, for their depth, roots and start times. A thread borrows
 * a stack for them from a small pool, so a port has nothing to add to its context switch.
 */
#include "instrument.h"

#include "../base/heap.h"
#include "../core/dispatch.h"
#include "../core/schema.h"

#if KTRACE_INSTRUMENT

/* Without atomics, each CPU has its own share of the pool. */
#define INSTRUMENT_SHARED (KTRACE_MAX_CPUS > 1 && __GCC_ATOMIC_INT_LOCK_FREE == 2)
/* Calls whose frames are further apart than this are taken to be on different stacks. */
#define INSTRUMENT_LARGEST_FRAME 0x4000U

struct instrument_call {
    uintptr_t function;
    uintptr_t caller;
    uintptr_t frame;
    uint16_t recorded; /* these three are masks of instances */
    uint16_t in_root;
    uint16_t muted;
    uint16_t cpu;
#if KTRACE_SETTINGS
    uint64_t time;
#endif
};

struct instrument_stack {
    uint64_t owner;
    uint32_t busy;
    uint32_t cpu;
    uint32_t last_use;
    uint32_t run;
    uint32_t count;
    uint32_t beyond; /* open calls that did not fit */
    uint16_t depths[KTRACE_MAX_INSTANCES];
    struct instrument_call calls[KTRACE_INSTRUMENT_DEPTH];
};

static struct {
    struct instrument_stack *current[KTRACE_MAX_CPUS];
    uint32_t uses;
    /* Numbers the changes of settings. An instance ignores calls older than its latest change. */
    uint32_t run;
    uint32_t runs[KTRACE_MAX_INSTANCES];
    uint32_t first_run; /* since the hooks last had nothing to do */
    ktrace_instances graphs;
    struct instrument_stack stacks[KTRACE_INSTRUMENT_THREADS];
} instrument;

KTRACE_UNTRACED void __cyg_profile_func_enter(void *function, void *caller);
KTRACE_UNTRACED void __cyg_profile_func_exit(void *function, void *caller);

static ktrace_instances instrument_graphs(void)
{
    if (KTRACE_SETTINGS && KTRACE_ACQUIRE(instrument.run) != 0) {
        return KTRACE_LOAD(instrument.graphs);
    }
    return ktrace_state.instances[0].settings.tracer == KTRACE_TRACER_GRAPH ? KTRACE_MAIN : 0;
}

static void instrument_write(struct ktrace_cpu *cpu, ktrace_instances instances, uint32_t id,
                             const uint64_t *payload, uint32_t size)
{
    struct ktrace_hit hit;

    ktrace_hit_init(&hit, cpu, id, payload, size);
    ktrace_write_to(instances, &hit);
}

static void instrument_count_lost(struct ktrace_cpu *cpu, ktrace_instances instances,
                                  uint64_t calls)
{
    instrument_write(cpu, calls != 0 ? instances : 0, KTRACE_ID_OVERRUN, &calls, sizeof(calls));
}

/* It fails in an NMI or a signal handler that has interrupted a hook. */
static bool instrument_lock(struct instrument_stack *stack)
{
#if INSTRUMENT_SHARED
    return __atomic_exchange_n(&stack->busy, 1, __ATOMIC_ACQUIRE) == 0;
#else
    const bool was_free = KTRACE_LOAD(stack->busy) == 0;
    KTRACE_STORE(stack->busy, 1);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    return was_free;
#endif
}

static void instrument_pop_to(struct instrument_stack *stack, uint32_t count)
{
    while (stack->count > count) {
        KTRACE_EACH_INSTANCE (index, stack->calls[--stack->count].recorded) {
            stack->depths[index]--;
        }
    }
    stack->beyond = 0;
}

/* The owner's stack; or else an empty one; or else the one that has waited longest. */
static struct instrument_stack *instrument_choose(const struct ktrace_cpu *cpu, uint64_t owner)
{
    struct instrument_stack *best = NULL;
    uint32_t best_age = 0;

    for (uint32_t i = INSTRUMENT_SHARED ? 0 : cpu->index; i < KTRACE_INSTRUMENT_THREADS;
         i += INSTRUMENT_SHARED ? 1 : ktrace_state.cpu_count) {
        struct instrument_stack *stack = &instrument.stacks[i];
        const uint32_t age =
            stack->count == 0 ? UINT32_MAX : KTRACE_LOAD(instrument.uses) - stack->last_use;
        if (stack->owner == owner) {
            return stack;
        }
        if ((best == NULL || age > best_age) && !KTRACE_LOAD(stack->busy) &&
            (stack->cpu == cpu->index || KTRACE_LOAD(instrument.current[stack->cpu]) != stack)) {
            best = stack;
            best_age = age;
        }
    }
    return best;
}

static void instrument_forget_older_runs(struct instrument_stack *stack)
{
    const uint32_t run = KTRACE_ACQUIRE(instrument.run);

    if (stack->run < instrument.first_run) {
        instrument_pop_to(stack, 0);
    }
    for (uint32_t index = 0; index < KTRACE_MAX_INSTANCES; index++) {
        const uint16_t others = (uint16_t) ~(1U << index);
        for (uint32_t i = 0; stack->run < instrument.runs[index] && i < stack->count; i++) {
            stack->calls[i].recorded &= others;
            stack->calls[i].in_root &= others;
            stack->calls[i].muted &= others;
            stack->depths[index] = 0;
        }
    }
    stack->run = run;
}

/* Locks the running thread's stack. One with none gets another's if it `takes`. May be NULL. */
static struct instrument_stack *instrument_open(struct ktrace_cpu *cpu, bool takes)
{
    const uint64_t id = ktrace_running(cpu)->id;
    const uint64_t owner = id != 0 ? id : ~(uint64_t)cpu->index; /* each CPU has a thread 0 */
    struct instrument_stack *stack = instrument.current[cpu->index];

    if (stack == NULL || stack->owner != owner || stack->cpu != cpu->index) {
        for (uint32_t tries = 0;; tries++) {
            stack = instrument_choose(cpu, owner);
            if (stack == NULL || (stack->owner != owner && !takes) || tries > KTRACE_MAX_CPUS) {
                return NULL;
            }
            const uint64_t former = stack->owner;
            if (instrument_lock(stack)) {
                if (stack->owner == former &&
                    (former == owner || stack->cpu == cpu->index ||
                     KTRACE_LOAD(instrument.current[stack->cpu]) != stack)) {
                    break;
                }
                KTRACE_RELEASE(stack->busy, 0); /* another CPU took it first */
            }
        }
        KTRACE_EACH_INSTANCE (index, stack->owner != owner ? instrument_graphs() : 0) {
            instrument_count_lost(cpu, 1U << index, stack->depths[index]);
        }
        if (stack->owner != owner) {
            instrument_pop_to(stack, 0);
        }
        stack->owner = owner;
        stack->cpu = cpu->index;
        stack->last_use = KTRACE_LOAD(instrument.uses);
        KTRACE_STORE(instrument.uses, stack->last_use + 1);
        KTRACE_STORE(instrument.current[cpu->index], stack);
    } else if (!instrument_lock(stack)) {
        return NULL;
    }
    if (KTRACE_SETTINGS && stack->run != KTRACE_LOAD(instrument.run)) {
        instrument_forget_older_runs(stack);
    }
    return stack;
}

/*
 * Drops the calls that a longjmp has left: those whose frames lie below the new one's, on the same
 * stack. A call that was inlined shares its frame and its caller with the call around it.
 */
static void instrument_drop_abandoned(struct instrument_stack *stack, uintptr_t frame,
                                      uintptr_t function, uintptr_t caller)
{
    uint32_t live = stack->count;

    for (; live > 0; live--) {
        const struct instrument_call *call = &stack->calls[live - 1];
        const bool retried = live < stack->count && call->function == function;
        if (call->frame > frame || (call->frame == frame && call->caller == caller && !retried)) {
            break;
        }
    }
    if (live < stack->count &&
        (stack->calls[live].frame == frame ||
         (live > 0 &&
          stack->calls[live - 1].frame - stack->calls[live].frame < INSTRUMENT_LARGEST_FRAME))) {
        instrument_pop_to(stack, live);
    }
}

static uint64_t instrument_word(uintptr_t function, uint64_t depth)
{
    return __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? (uint64_t)function << 16 >> 16 | depth << 48
                                                     : (uint64_t)function << 16 | depth;
}

#if KTRACE_SETTINGS
static const struct ktrace_memberships *instrument_lists(uintptr_t function)
{
    static const struct ktrace_memberships none;
    size_t at = SIZE_MAX;

    if (!KTRACE_FUNCTIONS) {
        const struct ktrace_symbol *symbol = ktrace_symbol_at(function);
        at = symbol != NULL ? (size_t)(symbol - ktrace_symbols.table) : at;
    } else if (ktrace_functions.patcher != NULL && ktrace_find_site(function) != NULL) {
        at = (size_t)(ktrace_find_site(function) - ktrace_functions.sites);
    }
    return at < ktrace_functions.count ? &ktrace_functions.lists[at] : &none;
}

/* Whether the instance records the call. It also marks the call as in a root, or as muted. */
static bool instrument_wants(const struct ktrace_cpu *cpu, uint32_t index, uint32_t depth,
                             struct instrument_call *call)
{
    const struct ktrace_instance_settings *settings = &ktrace_state.instances[index].settings;
    const uint32_t in_use = settings->lists_in_use;
    const uint16_t bit = (uint16_t)(1U << index);

    if (!ktrace_pids_choose(settings->pids + KTRACE_PIDS_OF_CALLS, ktrace_running(cpu)->id,
                            ktrace_running(cpu)->process) ||
        (settings->options & KTRACE_OPTION_NO_GRAPH_INTERRUPTS &&
         ktrace_state.inspector.context(0) & KTRACE_IN_INTERRUPT)) {
        return false;
    }
    if (in_use != 0) {
        const struct ktrace_memberships *lists = instrument_lists(call->function);
        uint32_t in = 0;
        KTRACE_EACH_BIT (list, in_use) {
            in |= lists->members[list] & bit ? 1U << list : 0;
        }
        const bool united = settings->options & KTRACE_OPTION_GRAPH_UNION;
        const bool passes = (in | ~in_use) & 1U << KTRACE_LIST_FILTERS;
        const bool rooted = in_use & 1U << KTRACE_LIST_ROOTS;
        call->muted |= in & 1U << KTRACE_LIST_GRAPH_NOTRACES ? bit : 0;
        if (call->muted & bit || in & 1U << KTRACE_LIST_NOTRACES ||
            !(passes || (united && rooted))) {
            return false;
        }
        call->in_root |= in & 1U << KTRACE_LIST_ROOTS ? bit : 0;
        if (rooted && !(call->in_root & bit) && !(united && in & 1U << KTRACE_LIST_FILTERS)) {
            return false;
        }
    }
    return settings->max_depth == 0 || depth < settings->max_depth;
}

/* With a threshold, the entry is written at the return. False if the call was too short. */
static bool instrument_write_late(struct ktrace_cpu *cpu, uint32_t index,
                                  const struct instrument_call *call, uint64_t word)
{
    const uint64_t payload[] = {word, call->time, call->cpu};

    if (ktrace_nanoseconds(ktrace_clock() - call->time) <
        ktrace_state.instances[index].settings.threshold) {
        return false;
    }
    instrument_write(cpu, 1U << index, KTRACE_ID_LATE_ENTRY, payload, sizeof(payload));
    return true;
}
#endif

static void instrument_push(struct ktrace_cpu *cpu, struct instrument_stack *stack,
                            struct instrument_call *call, ktrace_instances graphs)
{
    call->in_root = stack->count > 0 ? stack->calls[stack->count - 1].in_root : 0;
    call->muted = stack->count > 0 ? stack->calls[stack->count - 1].muted : 0;
    call->recorded = 0;
    call->cpu = (uint16_t)cpu->index;
    KTRACE_EACH_INSTANCE (index, graphs) {
        const uint64_t word = instrument_word(call->function, stack->depths[index]);
        bool late = false;
#if KTRACE_SETTINGS
        if (!instrument_wants(cpu, index, stack->depths[index], call)) {
            continue;
        }
        late = ktrace_state.instances[index].settings.threshold != 0;
        if (late) {
            call->time = ktrace_clock();
        }
#endif
        if (stack->count == KTRACE_INSTRUMENT_DEPTH) {
            instrument_count_lost(cpu, 1U << index, 1);
        } else if (KTRACE_LOAD(ktrace_state.on) >> index & 1) {
            call->recorded |= (uint16_t)(1U << index);
            stack->depths[index]++;
            instrument_write(cpu, late ? 0 : 1U << index, KTRACE_ID_ENTRY, &word, sizeof(word));
        }
    }
    *(stack->count < KTRACE_INSTRUMENT_DEPTH ? &stack->count : &stack->beyond) += 1;
}

static void instrument_pop(struct ktrace_cpu *cpu, struct instrument_stack *stack,
                           uintptr_t function)
{
    uint32_t count = stack->count;

    if (stack->beyond > 0) {
        stack->beyond--;
        return;
    }
    while (count > 0 && stack->calls[count - 1].function != function) {
        count--;
    }
    if (count == 0) {
        return; /* it began before the graph did */
    }
    const struct instrument_call *call = &stack->calls[count - 1];
    instrument_pop_to(stack, count - 1);
    KTRACE_EACH_INSTANCE (index, call->recorded) {
        const uint64_t word = instrument_word(function, stack->depths[index]);
#if KTRACE_SETTINGS
        if (ktrace_state.instances[index].settings.threshold != 0 &&
            !instrument_write_late(cpu, index, call, word)) {
            continue;
        }
#endif
        instrument_write(cpu, 1U << index, KTRACE_ID_EXIT, &word, sizeof(word));
    }
}

__attribute__((used, noinline)) void __cyg_profile_func_enter(void *function, void *caller)
{
    const ktrace_instances graphs = instrument_graphs();
    struct instrument_call spare;

    if (graphs == 0) {
        return;
    }
    const uintptr_t frame = (uintptr_t)&spare;
    const uintptr_t saved = ktrace_port_mask_interrupts();
    struct ktrace_cpu *cpu = ktrace_this_cpu();
    struct instrument_stack *stack = instrument_open(cpu, true);

    if (stack == NULL) {
        instrument_count_lost(cpu, graphs, 1);
    } else {
        instrument_drop_abandoned(stack, frame, (uintptr_t)function, (uintptr_t)caller);
        struct instrument_call *call =
            stack->count < KTRACE_INSTRUMENT_DEPTH ? &stack->calls[stack->count] : &spare;
        call->function = (uintptr_t)function;
        call->caller = (uintptr_t)caller;
        call->frame = frame;
        instrument_push(cpu, stack, call, graphs);
        KTRACE_RELEASE(stack->busy, 0);
    }
    ktrace_port_restore_interrupts(saved);
}

__attribute__((used, noinline)) void __cyg_profile_func_exit(void *function, void *caller)
{
    (void)caller;
    if (instrument_graphs() == 0) {
        return;
    }
    const uintptr_t saved = ktrace_port_mask_interrupts();
    struct ktrace_cpu *cpu = ktrace_this_cpu();
    struct instrument_stack *stack = instrument_open(cpu, false);

    if (stack != NULL) {
        instrument_pop(cpu, stack, (uintptr_t)function);
        KTRACE_RELEASE(stack->busy, 0);
    }
    ktrace_port_restore_interrupts(saved);
}

#if KTRACE_SETTINGS
#if !KTRACE_FUNCTIONS
struct ktrace_functions ktrace_functions;

const struct ktrace_symbol *ktrace_site_symbol(size_t site)
{
    static const struct ktrace_symbol unnamed = {0, 0, "?", "?"};

    return site < ktrace_symbols.count && ktrace_symbols.table[site].source != NULL
               ? &ktrace_symbols.table[site]
               : &unnamed;
}

bool ktrace_list_symbols(void)
{
    if (ktrace_functions.lists == NULL && ktrace_symbols.count > 0) {
        ktrace_functions.lists =
            ktrace_allocate(ktrace_symbols.count * sizeof(*ktrace_functions.lists));
        KTRACE_RELEASE(ktrace_functions.count,
                       ktrace_functions.lists != NULL ? ktrace_symbols.count : 0);
    }
    return ktrace_functions.lists != NULL;
}
#endif

void ktrace_update_instrumented(ktrace_instances changed, const struct ktrace_memberships *lists)
{
    static bool threshold_described;
    const uint32_t run = instrument.run + 1;
    ktrace_instances graphs = 0;

    for (size_t i = 0; lists != NULL && i < ktrace_functions.count; i++) {
        for (size_t list = 0; list < KTRACE_LIST_COUNT; list++) {
            changed |= lists[i].members[list] ^ ktrace_functions.lists[i].members[list];
            ktrace_functions.lists[i].members[list] = lists[i].members[list];
        }
    }
    for (uint32_t index = 0; index < KTRACE_MAX_INSTANCES; index++) {
        const struct ktrace_instance_settings *settings = &ktrace_state.instances[index].settings;
        graphs |= settings->tracer == KTRACE_TRACER_GRAPH ? 1U << index : 0;
        instrument.runs[index] = changed >> index & 1 ? run : instrument.runs[index];
        if (settings->threshold != 0 && !threshold_described) {
            ktrace_describe_builtin(KTRACE_ID_LATE_ENTRY, KTRACE_LATE_ENTRY_SCHEMA(""));
            threshold_described = true;
        }
    }
    if (run > 1 ? instrument.graphs == 0 : changed & KTRACE_MAIN) {
        instrument.first_run = run;
    }
    KTRACE_STORE(instrument.graphs, graphs);
    KTRACE_RELEASE(instrument.run, run);
}
#endif

#endif
