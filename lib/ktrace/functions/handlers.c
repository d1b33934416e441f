/* What the trampolines call. Each writes the usual record, and leaves all else to calls.c. */
#include "calls.h"
#include "probe.h"

#if KTRACE_FUNCTIONS

bool ktrace_on_function(uintptr_t parent, uintptr_t function)
{
    const uintptr_t saved = ktrace_port_mask_interrupts();
    struct ktrace_ring *ring = ktrace_route(ktrace_functions.function_routes);
    struct ktrace_reservation room;

    if (KTRACE_LIKELY(parent != ktrace_functions.return_trampoline) &&
        ktrace_reserve(&room, ring, KTRACE_ID_FUNCTION, 16)) {
        ktrace_at(room.payload)->word = function;
        ktrace_at(room.payload + 8)->word = parent;
        ktrace_publish(&room, ring);
        ktrace_port_restore_interrupts(saved);
        return true;
    }
    ktrace_port_restore_interrupts(saved);
    return false;
}

KTRACE_INLINE bool handlers_write_brief(struct ktrace_ring *ring, enum ktrace_code code,
                                        uint32_t brief)
{
    struct ktrace_reservation room;

    if (!ktrace_reserve(&room, ring, code, 4)) {
        return false;
    }
    ktrace_store_32(room.payload, brief);
    ktrace_publish(&room, ring);
    return true;
}

/* Puts a call on the shadow stack, above `top`, and hooks its return. */
KTRACE_INLINE void handlers_push(struct ktrace_call_stack *stack, struct ktrace_call *top,
                                 uint64_t tag, uint32_t brief, uintptr_t *return_slot)
{
    stack->top = ++top;
    top->tag = tag;
    top->brief = brief;
    top->return_address = *return_slot;
    *return_slot = ktrace_functions.return_trampoline;
}

/* Writes the record of the plain call at the top of the stack. False if its instance is off. */
static bool handlers_write_carefully(const struct ktrace_call *call, uint32_t id,
                                     enum ktrace_code code)
{
    struct ktrace_cpu *cpu = ktrace_this_cpu();
    const ktrace_instances instance = (uint16_t)call->tag & KTRACE_LOAD(ktrace_functions.active) &
                                      KTRACE_LOAD(ktrace_state.on) & KTRACE_LOAD(cpu->instances);
    const uint64_t payload = call->brief;
    struct ktrace_hit hit;

    ktrace_hit_init(&hit, cpu, id, &payload, 4);
    hit.code = (uint8_t)code;
    ktrace_write_to(instance, &hit);
    return instance != 0;
}

/* These three end a handler. They are not inlined, so that it saves no registers. */

static __attribute__((noinline)) bool handlers_finish_entry(uintptr_t *return_slot, uintptr_t saved)
{
    struct ktrace_call_stack *stack = ktrace_functions.stacks[ktrace_cpu_index()];

    if (!handlers_write_carefully(stack->top, KTRACE_ID_ENTRY, KTRACE_CODE_CALL)) {
        *return_slot = (stack->top--)->return_address;
    }
    ktrace_port_restore_interrupts(saved);
    return true;
}

static __attribute__((noinline)) uintptr_t handlers_finish_return(uintptr_t saved)
{
    struct ktrace_call_stack *stack = ktrace_functions.stacks[ktrace_cpu_index()];
    const uintptr_t address = stack->top->return_address;

    handlers_write_carefully(stack->top, KTRACE_ID_EXIT, KTRACE_CODE_RETURN);
    stack->top--;
    ktrace_port_restore_interrupts(saved);
    return address;
}

static __attribute__((noinline)) bool handlers_pass_on(uintptr_t function, uintptr_t *return_slot,
                                                       uintptr_t saved)
{
    const struct ktrace_call_stack *stack = ktrace_functions.stacks[ktrace_cpu_index()];
    const size_t offset = ktrace_functions.patcher->slot_offset;
    const bool outside = stack->top == stack->base && KTRACE_LOAD(ktrace_functions.rooted);

    if (outside || offset == 0) {
        ktrace_port_restore_interrupts(saved);
        return outside;
    }
    ktrace_enter_call(function, return_slot, return_slot - offset, ktrace_find_site(function),
                      saved);
    return true;
}

bool ktrace_on_graph(uintptr_t function, uintptr_t *return_slot)
{
    if (!KTRACE_LIKELY(ktrace_functions.graph_gate != 0)) {
        return true;
    }
    const uintptr_t saved = ktrace_port_mask_interrupts();
    const size_t cpu = ktrace_cpu_index();
    struct ktrace_ring *ring = ktrace_functions.graph_routes[cpu];
    struct ktrace_call_stack *stack = ktrace_functions.stacks[cpu];
    struct ktrace_call *top = stack->top;
    const uint64_t tag = top->tag & ~(uint64_t)KTRACE_TAG_ROOT;

    if (!KTRACE_LIKELY(tag == ktrace_functions.plain_tag && top < stack->last_plain)) {
        return handlers_pass_on(function, return_slot, saved);
    }
    const uint32_t brief = ((uint32_t)function << 8) + top->depth_inside;
    handlers_push(stack, top, tag, brief, return_slot);
    if (!handlers_write_brief(ring, KTRACE_CODE_CALL, brief)) {
        return handlers_finish_entry(return_slot, saved);
    }
    ktrace_port_restore_interrupts(saved);
    return true;
}

KTRACE_INLINE uintptr_t handlers_pop(struct ktrace_call_stack *stack, struct ktrace_ring *ring,
                                     uintptr_t saved)
{
    struct ktrace_call *call = stack->top;
    struct ktrace_reservation room;

    if (!ktrace_reserve(&room, ring, KTRACE_CODE_RETURN, 4)) {
        return handlers_finish_return(saved);
    }
    ktrace_store_32(room.payload, call->brief);
    ktrace_publish(&room, ring);
    const uintptr_t address = call->return_address;
    stack->top = call - 1;
    ktrace_port_restore_interrupts(saved);
    return address;
}

static __attribute__((noinline)) uintptr_t handlers_return_from_other(uintptr_t result,
                                                                      uintptr_t saved, size_t cpu)
{
    struct ktrace_call_stack *stack = ktrace_functions.stacks[cpu];

    if (stack->top->tag != (ktrace_functions.plain_tag | KTRACE_TAG_ROOT)) {
        return ktrace_leave_call(result, saved);
    }
    KTRACE_ADD(ktrace_functions.graph_gate, UINT32_MAX);
    return handlers_pop(stack, ktrace_functions.graph_routes[cpu], saved);
}

uintptr_t ktrace_on_return(uintptr_t result)
{
    const uintptr_t saved = ktrace_port_mask_interrupts();
    const size_t cpu = ktrace_cpu_index();
    struct ktrace_call_stack *stack = ktrace_functions.stacks[cpu];

    return KTRACE_LIKELY(stack->top->tag == ktrace_functions.plain_tag)
               ? handlers_pop(stack, ktrace_functions.graph_routes[cpu], saved)
               : handlers_return_from_other(result, saved, cpu);
}

/* ---- The general handler's shortcuts. Each restores interrupts, or falls back on this. ---- */

static __attribute__((noinline)) void handlers_enter(uintptr_t function, uintptr_t *return_slot,
                                                     const uintptr_t *registers, uintptr_t saved)
{
    ktrace_enter_call(function, return_slot, registers, ktrace_find_site(function), saved);
}

static __attribute__((noinline)) void handlers_enter_root(uintptr_t function,
                                                          uintptr_t *return_slot,
                                                          const uintptr_t *registers,
                                                          uintptr_t saved)
{
    struct ktrace_call_stack *stack = ktrace_functions.stacks[ktrace_cpu_index()];

    if (stack->top != stack->base || stack->top + 1 != stack->first_plain ||
        !handlers_write_brief(ktrace_route(ktrace_functions.graph_routes), KTRACE_CODE_CALL,
                              (uint32_t)function << 8)) {
        handlers_enter(function, return_slot, registers, saved);
        return;
    }
    KTRACE_ADD(ktrace_functions.graph_gate, 1);
    stack = ktrace_functions.stacks[ktrace_cpu_index()];
    handlers_push(stack, stack->top, ktrace_functions.plain_tag | KTRACE_TAG_ROOT,
                  (uint32_t)function << 8, return_slot);
    ktrace_port_restore_interrupts(saved);
}

/* The record is whole but for the context, which takes a call. */
static __attribute__((noinline)) void handlers_add_context(struct ktrace_ring *ring,
                                                           uintptr_t saved)
{
    const uint32_t context = ktrace_context(saved);
    struct ktrace_reservation room;

    room.room = KTRACE_ROOM;
    if (!ktrace_find_room(&room, ring, KTRACE_ARGUMENTS_SIZE)) {
        __builtin_unreachable();
    }
    ktrace_store_16(room.payload + KTRACE_ARGUMENTS_SIZE - 2, context);
    ktrace_publish(&room, ring);
    ktrace_port_restore_interrupts(saved);
}

static __attribute__((noinline)) void handlers_write_arguments(uintptr_t function,
                                                               uintptr_t *return_slot,
                                                               const uintptr_t *registers,
                                                               uintptr_t saved)
{
    struct ktrace_ring *ring = ktrace_route(ktrace_functions.function_routes);
    struct ktrace_reservation room;

    if (!KTRACE_LIKELY(*return_slot != ktrace_functions.return_trampoline) ||
        !ktrace_reserve(&room, ring, KTRACE_ID_FUNCTION_ARGUMENTS, KTRACE_ARGUMENTS_SIZE)) {
        handlers_enter(function, return_slot, registers, saved);
        return;
    }
    struct __attribute__((packed, may_alias)) {
        uintptr_t function, parent, arguments[KTRACE_ARGUMENTS], stack;
    } *const to = (void *)room.payload;
    to->function = function;
    to->parent = *return_slot;
#pragma GCC unroll 6
    for (size_t i = 0; i < KTRACE_ARGUMENTS; i++) {
        to->arguments[i] = KTRACE_LOAD(registers[i]);
    }
    to->stack = (uintptr_t)(registers + ktrace_functions.patcher->stack_offset);
    handlers_add_context(ring, saved);
}

/* The ring of a site's only probe, if that reads only registers, and is plain and has no rules. */
KTRACE_INLINE struct ktrace_ring *handlers_probe_ring(const struct probe *probe)
{
    if (probe == NULL || !probe->plain || KTRACE_LOAD(probe->rule.next) != NULL) {
        return NULL;
    }
    const size_t index = KTRACE_ACQUIRE(ktrace_state.events[probe->rule.event].plain_index);
    return index < KTRACE_MAX_INSTANCES ? KTRACE_LOAD(ktrace_this_cpu()->rings[index]) : NULL;
}

static __attribute__((noinline)) void
handlers_write_probe(uintptr_t function, uintptr_t *return_slot, const uintptr_t *registers,
                     uintptr_t saved, const struct ktrace_function_site *site)
{
    const struct probe *probe = (const struct probe *)KTRACE_ACQUIRE(site->probes);
    struct ktrace_ring *ring = handlers_probe_ring(probe);
    struct ktrace_reservation room;

    if (ring != NULL && ktrace_reserve(&room, ring, probe->rule.event,
                                       1 + KTRACE_FUNCTION_SIZE + probe->fixed_size)) {
        const struct probe_fetch *const last = probe->fetches + probe->count;
        uint8_t *to = room.payload + 1 + KTRACE_FUNCTION_SIZE;
        ktrace_store_32(room.payload,
                        ((uint32_t)function << 8) + KTRACE_FUNCTION_SIZE + probe->fixed_size);
        /* Each store's extra bytes are overwritten by the next, or lie past the record. */
        for (const struct probe_fetch *fetch = probe->fetches; fetch != last; to += fetch++->size) {
            ktrace_at(to)->word = registers[fetch->constant];
        }
        ktrace_publish(&room, ring);
        ktrace_port_restore_interrupts(saved);
        return;
    }
    handlers_enter(function, return_slot, registers, saved);
}

void ktrace_on_entry(uintptr_t function, uintptr_t *return_slot, const uintptr_t *registers)
{
    const uintptr_t saved = ktrace_port_mask_interrupts();

    if (ktrace_functions.only_arguments) {
        handlers_write_arguments(function, return_slot, registers, saved);
        return;
    }
    const struct ktrace_function_site *site = ktrace_find_site(function);
    const uint8_t shortcut = KTRACE_LOAD(site->shortcut);
    if (shortcut == KTRACE_SHORTCUT_ROOT) {
        handlers_enter_root(function, return_slot, registers, saved);
    } else if (shortcut == KTRACE_SHORTCUT_PROBE) {
        handlers_write_probe(function, return_slot, registers, saved, site);
    } else if (shortcut == KTRACE_SHORTCUT_ARGUMENTS) {
        handlers_write_arguments(function, return_slot, registers, saved);
    } else {
        ktrace_enter_call(function, return_slot, registers, site, saved);
    }
}

#endif
