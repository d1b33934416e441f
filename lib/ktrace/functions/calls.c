/* The general path of a traced function's entry and return, and each thread's shadow stack. */
#include "calls.h"

#include "../base/bytes.h"
#include "../format/decode.h"
#include "probe.h"

#if KTRACE_FUNCTIONS

KTRACE_STATIC_ASSERT(sizeof(uintptr_t) == 8 && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
                     "a function and its depth share one word");

#define CALLS_DEPTH_SHIFT 48

void ktrace_call_stack_init(struct ktrace_call_stack *stack, struct ktrace_call *calls,
                            size_t count)
{
    /* Entry 0 is a sentinel at depth -1, so the first call gets depth 0. */
    ktrace_zero(calls, sizeof(*calls));
    stack->top = stack->base = calls;
    stack->last = calls + count - 1;
    stack->last_plain = calls;
    stack->first_plain = NULL;
}

void ktrace_set_call_stack(struct ktrace_call_stack *stack)
{
    ktrace_functions.stacks[ktrace_port_cpu()] = stack;
}

void ktrace_unhook_backtrace(uintptr_t *addresses, size_t count)
{
    const uintptr_t saved = ktrace_port_mask_interrupts();
    const struct ktrace_call_stack *stack = ktrace_functions.stacks[ktrace_port_cpu()];
    const struct ktrace_call *call = stack != NULL ? stack->top : NULL;

    for (size_t i = 0; call != NULL && i < count; i++) {
        /* After a tail call, the address that was kept is the trampoline again. */
        while (addresses[i] == ktrace_functions.return_trampoline && call != stack->base) {
            addresses[i] = (call--)->return_address;
        }
    }
    ktrace_port_restore_interrupts(saved);
}

static void calls_write(struct ktrace_cpu *cpu, ktrace_instances instances, uint32_t id,
                        const uint64_t *payload, uint32_t size)
{
    struct ktrace_hit hit;

    ktrace_hit_init(&hit, cpu, id, payload, size);
    ktrace_write_to(instances, &hit);
}

/* payload[0] is filled in here. A bare entry or exit takes the short form where it fits. */
static void calls_write_call(struct ktrace_cpu *cpu, uint32_t index, uint32_t id,
                             const struct ktrace_call *call, uint64_t depth, uint64_t *payload,
                             uint32_t size)
{
    struct ktrace_hit hit;

    ktrace_hit_init(&hit, cpu, id, payload, size);
    payload[0] = call->function << 16 >> 16 | depth << CALLS_DEPTH_SHIFT;
    if (size == 8 && depth < KTRACE_DEPTH_LIMIT && ktrace_fits_short_record(call->function)) {
        payload[0] = call->function << 8 | depth;
        hit.code = id == KTRACE_ID_ENTRY ? KTRACE_CODE_CALL : KTRACE_CODE_RETURN;
        hit.size = 4;
    }
    ktrace_write_to(1U << index, &hit);
}

static const struct ktrace_instance_settings *calls_settings(uint32_t index)
{
    return &ktrace_state.instances[index].settings;
}

/* The instances that want the running code's calls. */
static ktrace_instances calls_wanted(const struct ktrace_cpu *cpu)
{
    ktrace_instances wanted = KTRACE_ACQUIRE(ktrace_functions.active) & KTRACE_LOAD(cpu->instances);

    KTRACE_EACH_BIT (index, wanted & ktrace_functions.narrowed) {
        const struct ktrace_instance_settings *settings = calls_settings(index);
        if (!ktrace_pids_choose(settings->pids + KTRACE_PIDS_OF_CALLS, ktrace_running(cpu)->id,
                                ktrace_running(cpu)->process) ||
            (settings->tracer == KTRACE_TRACER_GRAPH &&
             settings->options & KTRACE_OPTION_NO_GRAPH_INTERRUPTS &&
             ktrace_context(0) & KTRACE_IN_INTERRUPT)) {
            wanted &= ~(1U << index);
        }
    }
    return wanted;
}

static __attribute__((noinline)) void calls_trace_function(struct ktrace_cpu *cpu,
                                                           ktrace_instances instances,
                                                           uintptr_t function, uintptr_t parent,
                                                           const uintptr_t *registers)
{
    uint64_t payload[2 + KTRACE_ARGUMENTS + 2];
    ktrace_instances detailed = 0;
    ktrace_instances stacked = 0;

    ktrace_unhook_backtrace(&parent, 1);
    payload[0] = function;
    payload[1] = parent;
    KTRACE_EACH_BIT (index, instances) {
        detailed |=
            calls_settings(index)->options & KTRACE_OPTION_FUNCTION_ARGUMENTS ? 1U << index : 0;
        stacked |= calls_settings(index)->options & KTRACE_OPTION_FUNCTION_STACK ? 1U << index : 0;
    }
    calls_write(cpu, instances & ~detailed, KTRACE_ID_FUNCTION, payload, 16);
    if (detailed != 0) {
        ktrace_copy(payload + 2, registers, 8 * KTRACE_ARGUMENTS);
        payload[2 + KTRACE_ARGUMENTS] =
            (uintptr_t)(registers + ktrace_functions.patcher->stack_offset);
        payload[3 + KTRACE_ARGUMENTS] = (uint16_t)ktrace_context(cpu->saved_interrupts);
        calls_write(cpu, detailed, KTRACE_ID_FUNCTION_ARGUMENTS, payload, KTRACE_ARGUMENTS_SIZE);
    }
    if (stacked != 0) {
        struct ktrace_hit hit;
        ktrace_hit_init(&hit, cpu, KTRACE_ID_FUNCTION, payload, 16);
        ktrace_write_stack(stacked, &hit);
    }
}

/* Of these instances, those whose settings have not changed since the call began. */
static ktrace_instances calls_current(const struct ktrace_call *call, ktrace_instances instances)
{
    const uint32_t run = (uint32_t)(call->tag >> KTRACE_TAG_RUN_SHIFT);

    KTRACE_EACH_BIT (index, run != ktrace_functions.run ? instances : 0) {
        instances &= run < ktrace_functions.runs[index] ? ~(1U << index) : ~0U;
    }
    return instances;
}

/* How many calls, up to and with `call`, the instance has recorded. */
static uint64_t calls_depth(const struct ktrace_call_stack *stack, const struct ktrace_call *call,
                            uint32_t index)
{
    uint64_t depth = 0;

    for (; call != stack->base; call--) {
        depth += (call->tag >> index & 1) &&
                 call->tag >> KTRACE_TAG_RUN_SHIFT >= ktrace_functions.runs[index];
    }
    return depth;
}

static void calls_write_entry(struct ktrace_cpu *cpu, uint32_t index,
                              const struct ktrace_call *call, uint64_t depth)
{
    const struct ktrace_instance_settings *settings = calls_settings(index);
    const bool arguments = settings->options & KTRACE_OPTION_GRAPH_ARGUMENTS;
    const bool late = settings->threshold != 0;
    uint64_t payload[1 + KTRACE_ARGUMENTS + 2];
    const uint32_t words = arguments ? 1 + KTRACE_ARGUMENTS : 1;

    ktrace_copy(payload + 1, call->arguments, 8 * (size_t)(words - 1));
    payload[words] = call->time;
    payload[words + 1] = call->cpu;
    calls_write_call(cpu, index,
                     (late ? KTRACE_ID_LATE_ENTRY : KTRACE_ID_ENTRY) + (uint32_t)arguments, call,
                     depth, payload, 8 * (words + (late ? 2 : 0)));
}

/*
 * The fast handlers take a call's depth from its place in the stack. Returns whether that works
 * from this call on. If it is the outermost one that is recorded, the places are numbered anew.
 */
static bool calls_number(struct ktrace_call_stack *stack, struct ktrace_call *call, uint64_t depth)
{
    if (depth == 0 && stack->first_plain != call) {
        stack->base->tag = 0;
        stack->first_plain = call;
        for (uint32_t i = 0; i < KTRACE_DEPTH_LIMIT && call + i <= stack->last; i++) {
            stack->last_plain = call + i;
            stack->last_plain->depth_inside = i + 1;
        }
    }
    return stack->first_plain != NULL && call == stack->first_plain + depth &&
           call <= stack->last_plain;
}

static __attribute__((noinline)) void calls_push(struct ktrace_cpu *cpu,
                                                 const struct ktrace_function_site *site,
                                                 ktrace_instances wanted, ktrace_instances probed,
                                                 uintptr_t *return_slot, const uintptr_t *registers)
{
    struct ktrace_call_stack *stack = ktrace_functions.stacks[cpu->index];
    struct ktrace_call *top = stack->top;
    const bool plain = top->tag & KTRACE_TAG_PLAIN;
    /* Where there are roots, a plain call is inside one. */
    const ktrace_instances was_in_root =
        calls_current(top, plain ? (uint16_t)top->tag : top->in_root);
    const ktrace_instances was_muted = plain ? 0 : calls_current(top, top->muted);
    const ktrace_instances muted = was_muted | (site->mutes & wanted);
    const ktrace_instances in_root = was_in_root | (site->roots & wanted & ~muted);
    ktrace_instances recorded =
        (site->graphed | (site->inside & in_root)) & wanted & ~muted & KTRACE_LOAD(ktrace_state.on);

    KTRACE_EACH_BIT (index, recorded) {
        const uint32_t most = calls_settings(index)->max_depth;
        recorded &= most != 0 && calls_depth(stack, top, index) >= most ? ~(1U << index) : ~0U;
    }
    if ((recorded | probed) == 0 && in_root == was_in_root && muted == was_muted) {
        return;
    }
    if (top == stack->last || (ktrace_functions.shadow_depth != 0 &&
                               (size_t)(top - stack->base) >= ktrace_functions.shadow_depth)) {
        /* It is said at once, since the calls around it may never return. */
        const uint64_t calls = 1;
        calls_write(cpu, recorded | probed, KTRACE_ID_OVERRUN, &calls, sizeof(calls));
        return;
    }
    struct ktrace_call *call = top + 1;
    call->return_address = *return_slot;
    call->function = site->function;
    call->tag = (uint64_t)ktrace_functions.run << KTRACE_TAG_RUN_SHIFT | recorded;
    call->in_root = (uint16_t)in_root;
    call->muted = (uint16_t)muted;
    call->probed = probed != 0;
    call->cpu = (uint16_t)cpu->index;
    call->time = ktrace_clock();
    ktrace_copy(call->arguments, registers, sizeof(call->arguments));
    KTRACE_EACH_BIT (index, recorded) {
        const uint64_t depth = calls_depth(stack, top, index);
        if (calls_settings(index)->threshold == 0) {
            calls_write_entry(cpu, index, call, depth);
        }
        const bool rooted = site->inside & recorded;
        /* Its return and the calls inside it can then take the fast handlers again. */
        if ((call->tag | KTRACE_TAG_PLAIN) == ktrace_functions.plain_tag && (muted | probed) == 0 &&
            in_root == (rooted ? recorded : was_in_root & recorded) &&
            ktrace_fits_short_record(site->function) && calls_number(stack, call, depth)) {
            call->tag |= KTRACE_TAG_PLAIN;
            call->brief = (uint32_t)(site->function << 8 | depth);
            top->tag = top == stack->base && !rooted ? call->tag : top->tag;
        }
    }
    if (in_root != was_in_root) {
        call->tag |= KTRACE_TAG_ROOT;
        KTRACE_ADD(ktrace_functions.graph_gate, 1);
    }
    stack->top = call;
    *return_slot = ktrace_functions.return_trampoline;
}

void ktrace_enter_call(uintptr_t function, uintptr_t *return_slot, const uintptr_t *registers,
                       const struct ktrace_function_site *site, uintptr_t saved)
{
    struct ktrace_cpu *cpu = ktrace_this_cpu();
    const struct ktrace_rule *probes = KTRACE_ACQUIRE(site->probes);
    ktrace_instances probed = 0;

    cpu->saved_interrupts = saved;
    /* Probes come first here and last at the return, so their triggers enclose the whole call. */
    if (probes != NULL) {
        const struct ktrace_probe_context context = {cpu, function, 0, 0, registers};
        probed = ktrace_fire_probes(probes, &context);
    }
    const ktrace_instances wanted =
        KTRACE_LOAD(ktrace_functions.active) != 0 ? calls_wanted(cpu) : 0;
    if (wanted & site->traced & KTRACE_LOAD(ktrace_state.on)) {
        calls_trace_function(cpu, wanted & site->traced, function, *return_slot, registers);
        if (wanted & site->stops) {
            ktrace_set_on(wanted & site->stops, false);
        }
    }
    if (probed != 0 || (wanted != 0 && wanted & (site->graphed | site->inside | site->mutes))) {
        calls_push(cpu, site, wanted, probed, return_slot, registers);
    }
    ktrace_port_restore_interrupts(saved);
}

static void calls_write_exit(struct ktrace_cpu *cpu, uint32_t index, const struct ktrace_call *call,
                             uintptr_t result)
{
    const struct ktrace_instance_settings *settings = calls_settings(index);
    const bool with_result = settings->options & KTRACE_OPTION_GRAPH_RESULT;
    const uint64_t depth = calls_depth(ktrace_functions.stacks[cpu->index], call - 1, index);
    uint64_t payload[] = {0, result};

    if (settings->threshold != 0) {
        if (ktrace_nanoseconds(ktrace_clock() - call->time) < settings->threshold) {
            return;
        }
        calls_write_entry(cpu, index, call, depth);
    }
    calls_write_call(cpu, index, KTRACE_ID_EXIT + with_result, call, depth, payload,
                     with_result ? 16 : 8);
}

uintptr_t ktrace_leave_call(uintptr_t result, uintptr_t saved)
{
    struct ktrace_cpu *cpu = ktrace_this_cpu();
    struct ktrace_call_stack *stack = ktrace_functions.stacks[cpu->index];
    struct ktrace_call *call = stack->top;
    const uintptr_t address = call->return_address;

    KTRACE_ASSERT(call != stack->base);
    if (call->tag & KTRACE_TAG_PLAIN) {
        call->function = ktrace_decode_function(ktrace_state.codebook, call->brief >> 8);
    }
    if (call->tag & KTRACE_TAG_ROOT) {
        KTRACE_ADD(ktrace_functions.graph_gate, UINT32_MAX);
    }
    KTRACE_EACH_BIT (
        index, calls_current(call, (uint16_t)call->tag & KTRACE_ACQUIRE(ktrace_functions.active))) {
        calls_write_exit(cpu, index, call, result);
    }
    stack->top--;
    if (!(call->tag & KTRACE_TAG_PLAIN) && call->probed) {
        const uintptr_t function = call->function;
        struct ktrace_probe_context context = {cpu, function, address, result, call->arguments};
        ktrace_unhook_backtrace(&context.return_address, 1);
        cpu->saved_interrupts = saved;
        ktrace_fire_probes(KTRACE_ACQUIRE(ktrace_find_site(function)->probes), &context);
    }
    ktrace_port_restore_interrupts(saved);
    return address;
}

#endif
