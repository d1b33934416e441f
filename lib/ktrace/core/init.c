/* Carves the caller's memory into the root, the metadata and the buffer of `main`. */
#include "../base/bytes.h"
#include "../base/heap.h"
#include "state.h"

struct ktrace_state ktrace_state;

static void init_break(const char *claim)
{
    if (!KTRACE_LOAD(ktrace_state.frozen)) {
        ktrace_freeze();
        ktrace_describe("warning the tracer stopped itself, because this is false: %s", claim);
    }
}

int32_t ktrace_init_rings(const struct ktrace_config *config)
{
    const size_t overhead = KTRACE_MEMORY_SIZE(config->cpus, 0, config->metadata_size);

    if (ktrace_image.root != NULL) {
        return KTRACE_ERR_BAD_STATE;
    }
    if (config->events == NULL || config->cpus == 0 || config->cpus > KTRACE_MAX_CPUS ||
        config->mode > KTRACE_STREAMING || (uintptr_t)config->memory % 8 != 0) {
        return KTRACE_ERR_INVALID_ARGS;
    }
    if (config->metadata_size > config->size ||
        config->size < overhead + config->cpus * 2 * KTRACE_BLOCK_SIZE) {
        return KTRACE_ERR_NO_MEMORY;
    }
    struct ktrace_root *root = config->memory;
    ktrace_zero(root, sizeof(*root) + sizeof(struct ktrace_metadata));
    root->header.version = KTRACE_FORMAT_VERSION;
    root->header.boot_id = config->boot_id;
    root->header.block_size = KTRACE_BLOCK_SIZE;
    root->header.cpus = (uint16_t)config->cpus;
    root->header.word_bytes = sizeof(uintptr_t);
    root->header.clock_bits = KTRACE_CLOCK_BITS;
    root->header.clock_zero = config->clock_zero;
    root->capacity = KTRACE_MAX_EXTENTS;
    ktrace_image.root = root;
    ktrace_on_broken = KTRACE_ASSERTIONS ? init_break : NULL;
    ktrace_state.list = config->events;
    ktrace_state.cpu_count = config->cpus;
    ktrace_state.clock_hz = config->clock_hz;
    ktrace_state.pin_boot = config->pin_boot;

    struct ktrace_metadata *metadata = (struct ktrace_metadata *)(root + 1);
    metadata->capacity = (uint32_t)config->metadata_size;
    ktrace_image.metadata = metadata;
    ktrace_list_extent(&metadata->extent, KTRACE_EXTENT_METADATA,
                       sizeof(*metadata) + config->metadata_size);

    uint64_t unused = 0;
    const uint64_t slots = ktrace_divide(config->size - overhead,
                                         KTRACE_CPUS(config->cpus) * KTRACE_BLOCK_SIZE, &unused);
    const uintptr_t aligned = ((uintptr_t)(metadata + 1) + config->metadata_size + 63) / 64 * 64;
    struct ktrace_buffer *buffer = ktrace_buffer_init((void *)aligned, (uint32_t)slots, "main");
    ktrace_pin_buffer(buffer);
    ktrace_list_extent(&buffer->extent, KTRACE_EXTENT_BUFFER, (size_t)buffer->size);
    ktrace_state.instances[0].buffers[0] = buffer;
    ktrace_state.instances[0].settings.tracer =
        KTRACE_INSTRUMENT ? KTRACE_TRACER_GRAPH : KTRACE_TRACER_NOP;
    ktrace_state.buffered = KTRACE_MAIN;
    KTRACE_FENCE(__ATOMIC_RELEASE);
    root->magic = KTRACE_ROOT_MAGIC;
    return ktrace_start(config->groups, (enum ktrace_mode)config->mode);
}

int32_t ktrace_init(const struct ktrace_config *config)
{
    const int32_t status = ktrace_init_rings(config);

    if (status == KTRACE_OK) {
        ktrace_describe_events();
    }
    return status;
}

struct ktrace_root *ktrace_live_root(void)
{
    return ktrace_image.root;
}

#if KTRACE_SETTINGS
static int32_t init_check_heap(bool complete, void (*synchronize)(void))
{
    if (!complete || (synchronize == NULL && ktrace_state.cpu_count > 1)) {
        return KTRACE_ERR_INVALID_ARGS;
    }
    return ktrace_heap.allocate == NULL ? KTRACE_OK : KTRACE_ERR_BAD_STATE;
}

int32_t ktrace_use_heap(const struct ktrace_heap *heap)
{
    const int32_t status =
        init_check_heap(heap->allocate && heap->release && heap->largest, heap->synchronize);

    if (status == KTRACE_OK) {
        ktrace_copy(&ktrace_heap, heap, sizeof(*heap));
    }
    return status;
}

int32_t ktrace_use_array_as_heap(void *memory, size_t size, void (*synchronize)(void))
{
    const int32_t status =
        init_check_heap((uintptr_t)memory % 8 == 0 && size >= KTRACE_HEAP_GRAIN, synchronize);

    if (status == KTRACE_OK) {
        ktrace_make_array_heap(&ktrace_heap, memory, size);
        ktrace_heap.synchronize = synchronize;
    }
    return status;
}

void ktrace_use_inspector(const struct ktrace_inspector *inspector)
{
    ktrace_copy(&ktrace_state.inspector, inspector, sizeof(*inspector));
    ktrace_describe_builtin(KTRACE_ID_STACK, "kernel_stack caller:stack role=stack");
}
#endif
