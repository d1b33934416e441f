/* The library's writers, which serve any event, any rules and any number of rings. */
#include "dispatch.h"

#include "../format/decode.h"

/* Writes to each of a list of entered rings, and leaves it. */
static inline void dispatch_to_rings(struct ktrace_ring *ring, struct ktrace_hit *hit, uint64_t now)
{
    struct ktrace_cpu *cpu = hit->cpu;

    hit->time = hit->time != 0 ? hit->time : now;
    ktrace_give_key(cpu, cpu->thread);
    ktrace_give_key(cpu, hit->subject);
    do {
        struct ktrace_ring *const written = ring;

        ktrace_ring_write(ring, hit, cpu->thread, now);
        ring = KTRACE_MAX_INSTANCES > 1 ? ring->next : NULL;
        ktrace_leave(written, KTRACE_ROOM);
    } while (ring != NULL);
}

KTRACE_INLINE ktrace_instances dispatch_open_to(const struct ktrace_cpu *cpu,
                                                ktrace_instances instances)
{
    return instances & KTRACE_LOAD(ktrace_state.on) & KTRACE_ACQUIRE(cpu->instances);
}

void ktrace_write_to(ktrace_instances instances, struct ktrace_hit *hit)
{
    struct ktrace_ring *entered = NULL;

    KTRACE_ASSERT(hit->cpu == ktrace_this_cpu());
    KTRACE_ASSERT(hit->variable || hit->code >= KTRACE_CODE_SWITCH ||
                  hit->size - hit->lead + (hit->subject != NULL) ==
                      ((const uint8_t *)(ktrace_state.codebook + 1))[hit->id]);
    /* All are entered before the clock is read, so that no NMI can put a later record first. */
    KTRACE_EACH_INSTANCE (index, dispatch_open_to(hit->cpu, instances)) {
        struct ktrace_ring *const ring = KTRACE_LOAD(hit->cpu->rings[index]);

        if (ktrace_enter(ring) == 0) {
            ktrace_ring_refuse(ring);
        } else {
            ring->next = entered;
            entered = ring;
        }
    }
    if (entered != NULL) {
        dispatch_to_rings(entered, hit, hit->replayed ? hit->time : ktrace_clock());
    }
}

KTRACE_INLINE void dispatch_to_entered(size_t id, const uint64_t *payload, size_t size,
                                       uintptr_t saved, struct ktrace_ring *rings, uint64_t now)
{
    struct ktrace_hit hit;

    ktrace_hit_init(&hit, ktrace_this_cpu(), (uint32_t)id, payload, (uint32_t)size);
    dispatch_to_rings(rings, &hit, now);
    ktrace_port_restore_interrupts(saved);
}

/* Without this, a small build has one caller of the careful writer, and one frame for the two. */
#if KTRACE_MAX_INSTANCES > 1
__attribute__((noinline)) void ktrace_finish_copies(size_t id, const uint64_t *payload, size_t size,
                                                    uintptr_t saved, struct ktrace_ring *rings,
                                                    uint64_t now)
{
    dispatch_to_entered(id, payload, size, saved, rings, now);
}
#endif

/* Not inlined, so that its callers need no stack frame. */
__attribute__((noinline)) void ktrace_write_carefully(size_t id, const uint64_t *payload,
                                                      size_t size, uintptr_t saved,
                                                      ktrace_instances instances)
{
    struct ktrace_hit hit;

    ktrace_hit_init(&hit, ktrace_this_cpu(), (uint32_t)id, payload, (uint32_t)size);
    ktrace_write_to(instances, &hit);
    ktrace_port_restore_interrupts(saved);
}

__attribute__((noinline)) void ktrace_write_again(size_t id, const uint64_t *payload, size_t size,
                                                  uintptr_t saved, struct ktrace_ring *ring)
{
    if (ktrace_enter(ring) == 0) {
        ktrace_ring_refuse(ring);
        ktrace_port_restore_interrupts(saved);
    } else {
        ring->next = NULL;
        dispatch_to_entered(id, payload, size, saved, ring, ktrace_clock());
    }
}

/* The careful way for any event. It is not inlined, so that its frame replaces that of a fast try.
 */
static __attribute__((noinline)) void dispatch_any(uint32_t id, uint64_t *payload, uint32_t shape,
                                                   struct ktrace_part *parts)
{
    const uintptr_t saved = ktrace_port_mask_interrupts();
    const bool has_rules = ktrace_has_rules(id);
    struct ktrace_hit hit;

    ktrace_hit_init(&hit, ktrace_this_cpu(), id, payload, shape & 0xffff);
    hit.parts = parts;
    hit.part_count = (uint8_t)(shape >> 16);
    if (parts != NULL && parts->kind == KTRACE_PART_THREAD) {
        hit.subject = (struct ktrace_thread *)(uintptr_t)parts->data;
        hit.lead = KTRACE_THREAD_FIELDS_SIZE;
        hit.parts++;
        hit.part_count--;
        if (has_rules) {
            ktrace_lead_with_thread(payload, hit.subject);
        }
    }
    ktrace_emit(&hit, has_rules, saved);
    ktrace_port_restore_interrupts(saved);
}

/* Whether an event with no rules goes to `main` alone, so that a fast write may be tried. */
KTRACE_INLINE bool dispatch_is_plain(const struct ktrace_cpu *cpu, uint32_t id)
{
    return !ktrace_has_rules(id) &&
           dispatch_open_to(cpu, KTRACE_LOAD(ktrace_state.events[id].recorded)) == KTRACE_MAIN;
}

/* With settings it is not inlined, so that an event with rules saves no registers on its way. */
#if KTRACE_SETTINGS
#define DISPATCH_FIXED static __attribute__((noinline))
#else
#define DISPATCH_FIXED KTRACE_INLINE
#endif

DISPATCH_FIXED void dispatch_fixed(size_t id, const uint64_t *payload, size_t size, uintptr_t saved)
{
    const struct ktrace_cpu *cpu = ktrace_this_cpu();
    const ktrace_instances wanted =
        dispatch_open_to(cpu, KTRACE_LOAD(ktrace_state.events[id].recorded));

    if (KTRACE_LIKELY(wanted == KTRACE_MAIN)) {
        ktrace_write_fixed(id, payload, size, saved, KTRACE_LOAD(cpu->rings[0]));
    } else {
        ktrace_write_carefully(id, payload, size, saved, wanted);
    }
}

void ktrace_record(size_t id, const uint64_t *payload, size_t size)
{
    const uintptr_t saved = ktrace_port_mask_interrupts();

#if KTRACE_SETTINGS
    const struct ktrace_event_state *event = &ktrace_state.events[id];
    __asm__("" : "+r"(event)); /* or compilers work its address out twice */
    ktrace_rules_hook *const run_rules = KTRACE_LOAD(event->run_rules);
    if (run_rules != NULL) {
        run_rules(id, payload, size, saved, event);
        return;
    }
#endif
    if (KTRACE_FAST_PATH) {
        dispatch_fixed(id, payload, size, saved);
        return;
    }
    /* A small build has less code and needs less stack if it starts again when this fails. */
    const struct ktrace_cpu *cpu = ktrace_this_cpu();
    const bool written = dispatch_is_plain(cpu, (uint32_t)id) &&
                         ktrace_try_fixed(id, payload, size, KTRACE_LOAD(cpu->rings[0]));
    ktrace_port_restore_interrupts(saved);
    if (!written) {
        dispatch_any((uint32_t)id, (uint64_t *)(uintptr_t)payload, (uint32_t)size, NULL);
    }
}

/* What an event's own writer does, for builds that have none. False if the careful one is due. */
static __attribute__((noinline)) bool dispatch_parts_fast(uint32_t id, const uint64_t *payload,
                                                          uint32_t shape,
                                                          const struct ktrace_part *part)
{
    typedef uint32_t __attribute__((may_alias)) word;
    struct ktrace_ring *const ring = KTRACE_LOAD(ktrace_this_cpu()->rings[0]);
    const struct ktrace_part *const last = part + (shape >> 16);
    const word *from = (const word *)payload;
    uint32_t size = shape & 0xffff;
    const struct ktrace_thread *subject = NULL;
    struct ktrace_reservation room;
    size_t handle = 0;

    if (part->kind == KTRACE_PART_THREAD) {
        subject = part++->data;
        from += KTRACE_THREAD_FIELDS_SIZE / sizeof(word);
        size -= KTRACE_THREAD_FIELDS_SIZE - 1;
    }
    const bool variable = part != last;
    if (!ktrace_reserve(&room, ring, id, size + variable)) {
        return false;
    }
    uint8_t *to = room.payload + variable;
    uint8_t *end = to + size;
    bool fits = subject == NULL || ktrace_find_handle(ring, subject, &handle);
    *to = (uint8_t)handle;
    for (to += subject != NULL; to < end; to += sizeof(word)) {
        ktrace_at(to)->whole = *(const volatile word *)from++;
    }
    for (uint32_t count = 0; fits && part != last; part++) {
        fits = ktrace_may_put(end, &room, ring, &count) &&
               (part->kind == KTRACE_PART_CONSTANT
                    ? ktrace_put_constant(&end, ring, part->data)
                    : part->kind == KTRACE_PART_STRING &&
                          ktrace_put_string(&end, &room, ring, part->data));
    }
    if (!fits) {
        ktrace_give_up(&room, ring);
    } else if (variable) {
        ktrace_publish_to(&room, ring, end);
    } else {
        ktrace_publish(&room, ring);
    }
    return fits;
}

void ktrace_record_parts(uint32_t id, uint64_t *payload, uint32_t shape, struct ktrace_part *parts)
{
    if (!KTRACE_FAST_PATH && (KTRACE_MAX_EVENTS <= KTRACE_SHORT_IDS || id < KTRACE_SHORT_IDS)) {
        const uintptr_t saved = ktrace_port_mask_interrupts();
        const bool written = dispatch_is_plain(ktrace_this_cpu(), id) &&
                             dispatch_parts_fast(id, payload, shape, parts);

        ktrace_port_restore_interrupts(saved);
        if (written) {
            return;
        }
    }
    dispatch_any(id, payload, shape, parts);
}
