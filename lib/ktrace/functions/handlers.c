/* What the trampolines call. Each writes the usual record itself, and leaves all else to calls.c.
 */
#include "calls.h"
#include "probe.h"

#if KTRACE_FUNCTIONS

bool ktrace_on_function(uintptr_t parent, uintptr_t function)
{
    const uintptr_t saved = ktrace_port_mask_interrupts();
    struct ktrace_ring *ring = ktrace_route(ktrace_functions.function_routes);
    struct ktrace_reservation room;

    if (ktrace_reserve(&room, ring, KTRACE_ID_FUNCTION, 16) &&
        KTRACE_LIKELY(parent != ktrace_functions.return_trampoline)) {
        ktrace_at(room.payload)->word = function;
        ktrace_at(room.payload + 8)->word = parent;
        ktrace_publish(&room, ring);
        ktrace_port_restore_interrupts(saved);
        return true;
    }
    ktrace_give_up(&room, ring);
    ktrace_port_restore_interrupts(saved);
    return false;
}

KTRACE_INLINE bool handlers_write_brief(struct ktrace_ring *ring, enum ktrace_code code,
                                        const struct ktrace_call *call)
{
    struct ktrace_reservation room;

    if (!ktrace_reserve(&room, ring, code, 4)) {
        ktrace_give_up(&room, ring);
        return false;
    }
    ktrace_store_32(room.payload, call->brief);
    ktrace_publish(&room, ring);
    return true;
}

/* Records an entry, and puts the call on the shadow stack. */
KTRACE_INLINE bool handlers_push(struct ktrace_call_stack *stack, struct ktrace_ring *ring,
                                 uint64_t tag, uintptr_t function, uintptr_t *return_slot)
{
    struct ktrace_call *const call = stack->top + 1;

    if (!KTRACE_LIKELY(call <= stack->last_plain)) {
        return false;
    }
    call->tag = tag;
    call->brief = (uint32_t)function << 8;
    *(uint8_t *)&call->brief = (uint8_t)(*(const uint8_t *)&call[-1].brief + 1);
    call->return_address = *return_slot;
    if (!handlers_write_brief(ring, KTRACE_CODE_CALL, call)) {
        return false;
    }
    stack->top = call;
    *return_slot = ktrace_functions.return_trampoline;
    return true;
}

bool ktrace_on_graph(uintptr_t function, uintptr_t *return_slot)
{
    if (!KTRACE_LIKELY(ktrace_functions.graph_gate != 0)) {
        return true;
    }
    const uintptr_t saved = ktrace_port_mask_interrupts();
    const size_t cpu = ktrace_cpu_index();
    struct ktrace_call_stack *stack = ktrace_functions.stacks[cpu];
    const uint64_t tag = stack->top->tag & ~(uint64_t)KTRACE_TAG_ROOT;

    if (KTRACE_LIKELY(tag == ktrace_functions.plain_tag)) {
        if (handlers_push(stack, ktrace_functions.graph_routes[cpu], tag, function, return_slot)) {
            ktrace_port_restore_interrupts(saved);
            return true;
        }
    } else if (stack->top == stack->base && KTRACE_LOAD(ktrace_functions.rooted)) {
        ktrace_port_restore_interrupts(saved);
        return true;
    }
    ktrace_port_restore_interrupts(saved);
    return false;
}

static __attribute__((noinline)) uintptr_t handlers_leave_root(uintptr_t result, uintptr_t saved)
{
    struct ktrace_call_stack *stack = ktrace_functions.stacks[ktrace_port_cpu()];
    const struct ktrace_call *call = stack->top;

    if (call->tag != (ktrace_functions.plain_tag | KTRACE_TAG_ROOT) ||
        !handlers_write_brief(ktrace_route(ktrace_functions.graph_routes), KTRACE_CODE_RETURN,
                              call)) {
        return ktrace_leave_call(result, saved);
    }
    const uintptr_t address = call->return_address;
    stack->top--;
    KTRACE_ADD(ktrace_functions.graph_gate, UINT32_MAX);
    ktrace_port_restore_interrupts(saved);
    return address;
}

uintptr_t ktrace_on_return(uintptr_t result)
{
    const uintptr_t saved = ktrace_port_mask_interrupts();
    const size_t cpu = ktrace_cpu_index();
    struct ktrace_call_stack *stack = ktrace_functions.stacks[cpu];
    struct ktrace_call *call = stack->top;

    if (!KTRACE_LIKELY(call->tag == ktrace_functions.plain_tag) ||
        !handlers_write_brief(ktrace_functions.graph_routes[cpu], KTRACE_CODE_RETURN, call)) {
        return handlers_leave_root(result, saved);
    }
    const uintptr_t address = call->return_address;
    stack->top = call - 1;
    ktrace_port_restore_interrupts(saved);
    return address;
}

/* The shortcuts of the general handler. Each ends the call, or falls back, as its last step. */
#define HANDLERS_SHORTCUT(name)                                                 \
    static __attribute__((noinline)) void name(                                 \
        uintptr_t function, uintptr_t *return_slot, const uintptr_t *registers, \
        const struct ktrace_function_site *site, uintptr_t saved)

HANDLERS_SHORTCUT(handlers_enter_root)
{
    struct ktrace_call_stack *stack = ktrace_functions.stacks[ktrace_port_cpu()];

    if (stack->top != stack->base ||
        !handlers_push(stack, ktrace_route(ktrace_functions.graph_routes),
                       ktrace_functions.plain_tag | KTRACE_TAG_ROOT, function, return_slot)) {
        ktrace_enter_call(function, return_slot, registers, site, saved);
        return;
    }
    KTRACE_ADD(ktrace_functions.graph_gate, 1);
    ktrace_port_restore_interrupts(saved);
}

static __attribute__((noinline)) void handlers_enter(uintptr_t function, uintptr_t *return_slot,
                                                     const uintptr_t *registers, uintptr_t saved)
{
    ktrace_enter_call(function, return_slot, registers, ktrace_find_site(function), saved);
}

/* The record is whole but for the context, which takes a call. */
static __attribute__((noinline)) void handlers_add_context(struct ktrace_ring *ring,
                                                           uintptr_t saved)
{
    uint32_t (*const inspect)(uintptr_t) = ktrace_state.inspector.context;
    const uint32_t context = inspect != NULL ? inspect(saved) : 0;
    struct ktrace_reservation room;

    room.block = ring->block;
    room.fill = room.block->fill + KTRACE_FILL_EVENT + KTRACE_HEADER_SIZE + KTRACE_ARGUMENTS_SIZE;
    room.room = KTRACE_ROOM;
    ktrace_store_16((uint8_t *)room.block + (uint16_t)room.fill - 2, context);
    ktrace_publish(&room, ring);
    ktrace_port_restore_interrupts(saved);
}

HANDLERS_SHORTCUT(handlers_write_arguments)
{
    struct ktrace_ring *ring = ktrace_route(ktrace_functions.function_routes);
    struct ktrace_reservation room;

    (void)site;
    if (!ktrace_reserve(&room, ring, KTRACE_ID_FUNCTION_ARGUMENTS, KTRACE_ARGUMENTS_SIZE) ||
        !KTRACE_LIKELY(*return_slot != ktrace_functions.return_trampoline)) {
        ktrace_give_up(&room, ring);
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

/* The ring of a probe that reads only registers, if one instance alone wants it and has no rules.
 */
KTRACE_INLINE struct ktrace_ring *handlers_probe_ring(const struct probe *probe)
{
    if (probe == NULL || !probe->plain || KTRACE_LOAD(probe->rule.next) != NULL) {
        return NULL;
    }
    const struct ktrace_cpu *cpu = ktrace_this_cpu();
    const struct ktrace_event_state *event = &ktrace_state.events[probe->rule.event];
    const ktrace_instances wanted = KTRACE_LOAD(event->recorded) & KTRACE_LOAD(ktrace_state.on) &
                                    KTRACE_ACQUIRE(cpu->instances);

    return KTRACE_LOAD(event->run_rules) != NULL || wanted == 0 || (wanted & (wanted - 1)) != 0 ||
                   probe->rule.event >= KTRACE_SHORT_IDS
               ? NULL
               : KTRACE_LOAD(cpu->rings[ktrace_instance_index(wanted)]);
}

HANDLERS_SHORTCUT(handlers_write_probe)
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
    if (ring != NULL) {
        ktrace_give_up(&room, ring);
    }
    ktrace_enter_call(function, return_slot, registers, site, saved);
}

static __attribute__((noinline)) void handlers_look_up(uintptr_t function, uintptr_t *return_slot,
                                                       const uintptr_t *registers, uintptr_t saved)
{
    const struct ktrace_function_site *site = ktrace_find_site(function);
    const uint8_t shortcut = KTRACE_LOAD(site->shortcut);

    if (shortcut == KTRACE_SHORTCUT_PROBE) {
        handlers_write_probe(function, return_slot, registers, site, saved);
    } else if (shortcut == KTRACE_SHORTCUT_ROOT) {
        handlers_enter_root(function, return_slot, registers, site, saved);
    } else if (shortcut == KTRACE_SHORTCUT_ARGUMENTS) {
        handlers_write_arguments(function, return_slot, registers, site, saved);
    } else {
        ktrace_enter_call(function, return_slot, registers, site, saved);
    }
}

void ktrace_on_entry(uintptr_t function, uintptr_t *return_slot, const uintptr_t *registers)
{
    const uintptr_t saved = ktrace_port_mask_interrupts();

    if (ktrace_functions.only_arguments) {
        handlers_write_arguments(function, return_slot, registers, NULL, saved);
    } else {
        handlers_look_up(function, return_slot, registers, saved);
    }
}

#endif
