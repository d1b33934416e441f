/* The general path of an event: any thread, any length, several instances, filters and triggers. */
#include "../base/bytes.h"
#include "state.h"

#if KTRACE_CLOCK_BITS < 64
uint64_t ktrace_clock(void)
{
    struct ktrace_cpu *cpu = ktrace_this_cpu();
    uint64_t last = cpu->last_clock;

    /* A CPU that starts late takes the first one's count of periods. */
    while (KTRACE_MAX_CPUS > 1 && cpu->last_clock == 0 &&
           last != KTRACE_LOAD(ktrace_state.cpus[0].last_clock)) {
        last = KTRACE_LOAD(ktrace_state.cpus[0].last_clock);
    }
    last += (ktrace_port_clock() - last) & (((uint64_t)1 << KTRACE_CLOCK_BITS) - 1);
    KTRACE_STORE(cpu->last_clock, last);
    return last;
}
#endif

uint64_t ktrace_now(void)
{
    const uintptr_t saved = ktrace_port_mask_interrupts();
    const uint64_t now = ktrace_clock();

    ktrace_port_restore_interrupts(saved);
    return now;
}

void ktrace_make_name(union ktrace_name *name, const char *text)
{
    ktrace_zero(name, sizeof(*name));
    for (size_t i = 0; i + 1 < sizeof(name->text) && text[i] != '\0'; i++) {
        name->text[i] = text[i];
    }
}

void ktrace_set_thread(const struct ktrace_thread_record *thread)
{
    const uintptr_t saved = ktrace_port_mask_interrupts();
    const uint32_t index = ktrace_cpu_index();
    struct ktrace_cpu *cpu = &ktrace_state.cpus[index];

    ktrace_copy(&cpu->thread, thread, sizeof(*thread));
    cpu->thread_words =
        (thread->process != 0 ? sizeof(*thread) : offsetof(struct ktrace_thread_record, process)) /
        8;
    /* Nothing is written yet: a ring that gets no event from this thread never hears of it. */
    KTRACE_EACH_INSTANCE (instance, KTRACE_ACQUIRE(ktrace_state.buffered)) {
        for (size_t i = 0; i < KTRACE_BUFFERS; i++) {
            const struct ktrace_buffer *buffer =
                KTRACE_LOAD(ktrace_state.instances[instance].buffers[i]);
            if (buffer != NULL && index < KTRACE_CPUS(buffer->cpus)) {
                ktrace_buffer_ring(buffer, index)->deadline = 0;
            }
        }
    }
    ktrace_port_restore_interrupts(saved);
}

size_t ktrace_append_string(uint64_t *payload, size_t size, size_t strings_left, const char *string)
{
    char *const bytes = (char *)payload;
    const size_t limit = KTRACE_MAX_PAYLOAD - 1 - 4 * strings_left;

    for (string = string != NULL ? string : "(null)";; string++) {
        if (size % 8 == 0) {
            payload[size / 8] = 0;
        }
        if (*string == '\0' || size == limit) {
            break;
        }
        bytes[size++] = *string;
    }
    if (*string != '\0') {
        bytes[size - 3] = bytes[size - 2] = bytes[size - 1] = '.';
    }
    return size + 1;
}

void ktrace_write_to(ktrace_instances instances, struct ktrace_hit *hit)
{
    const uint32_t cpu = KTRACE_MAX_CPUS > 1 ? hit->cpu->index : 0;

    instances &= KTRACE_LOAD(ktrace_state.on) & KTRACE_ACQUIRE(hit->cpu->instances);
    if (KTRACE_MAX_INSTANCES > 1 && instances == KTRACE_MAIN) {
        /* The usual case needs no loop, and so no frame. */
        ktrace_ring_write(ktrace_buffer_ring(ktrace_live_buffer(0), cpu), hit);
        return;
    }
    KTRACE_EACH_INSTANCE (index, instances) {
        ktrace_ring_write(ktrace_buffer_ring(ktrace_live_buffer(index), cpu), hit);
    }
}
