/* Carves the caller's memory into the root, the metadata and the buffer of `main`. */
#include "../base/bytes.h"
#include "../base/heap.h"
#include "state.h"

#define INIT_OTHER_LINES 256U /* the standard groups, the clock's rate and an anchor */

struct ktrace_state ktrace_state;

static void init_break(const char *claim)
{
    if (!KTRACE_LOAD(ktrace_state.frozen)) {
        ktrace_freeze();
        ktrace_describe("warning the tracer stopped itself, because this is false: %s", claim);
    }
}

/* Schemas and groups must fit, with room for the lines that every port adds and for a panic. */
static size_t init_metadata_size(const struct ktrace_config *config)
{
    const size_t lines = config->events->text_size + INIT_OTHER_LINES;
    const size_t least = lines + lines / 4;
    const size_t size = config->metadata_size + KTRACE_METADATA_SLACK;

    return ((size > least ? size : least) + 7) / 8 * 8;
}

static void init_codebook(struct ktrace_codebook *codebook, const struct ktrace_event_list *list)
{
    /* In the order of enum ktrace_builtin_event. */
    static const uint8_t builtin[KTRACE_FIRST_EVENT] = {
        0, 16, 74, 8, 56, 24, 72, 8, 16, 8, KTRACE_VARIABLE, 32, 32, 0, KTRACE_VARIABLE};
    uint8_t *const lengths = (uint8_t *)(codebook + 1);

    ktrace_zero(codebook, sizeof(*codebook));
    ktrace_copy(lengths, builtin, sizeof(builtin));
    codebook->ids = (uint16_t)(KTRACE_FIRST_EVENT + list->count);
    for (uint32_t i = list->count; i-- > 0;) {
        lengths[KTRACE_FIRST_EVENT + i] = list->events[i].length;
        if (list->events[i].library_writer < KTRACE_LIBRARY_WRITERS) {
            ktrace_state.library_events[list->events[i].library_writer] =
                (uint16_t)(KTRACE_FIRST_EVENT + i);
        }
    }
    codebook->switch_event = ktrace_state.library_events[KTRACE_WRITES_SWITCH];
    ktrace_state.codebook = codebook;
}

int32_t ktrace_init_rings(const struct ktrace_config *config)
{
    if (ktrace_image.root != NULL) {
        return KTRACE_ERR_BAD_STATE;
    }
    if (config->events == NULL || config->events->switches != KTRACE_SWITCHES ||
        config->cpus == 0 || config->cpus > KTRACE_MAX_CPUS || config->mode > KTRACE_STREAMING ||
        (uintptr_t)config->memory % 8 != 0) {
        return KTRACE_ERR_INVALID_ARGS;
    }
    const size_t text_size = init_metadata_size(config);
    const size_t overhead =
        KTRACE_MEMORY_SIZE(config->cpus, 0, text_size) - KTRACE_METADATA_SLACK - 8;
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
    ktrace_aligned_only = config->aligned_only;
    ktrace_start_clock(config->clock_zero);

    struct ktrace_metadata *metadata = (struct ktrace_metadata *)(root + 1);
    metadata->capacity = (uint32_t)text_size;
    metadata->codebook = (uint32_t)(sizeof(*metadata) + text_size);
    const size_t metadata_size = metadata->codebook + KTRACE_CODEBOOK_SIZE;
    init_codebook((struct ktrace_codebook *)((uintptr_t)metadata + metadata->codebook),
                  config->events);
    ktrace_image.metadata = metadata;
    ktrace_list_extent(&metadata->extent, KTRACE_EXTENT_METADATA, metadata_size);

    uint64_t unused = 0;
    const uint64_t slots = ktrace_divide(config->size - overhead,
                                         KTRACE_CPUS(config->cpus) * KTRACE_BLOCK_SIZE, &unused);
    const uintptr_t aligned =
        ((uintptr_t)metadata + metadata_size + KTRACE_LINE - 1) & ~(uintptr_t)(KTRACE_LINE - 1);
    struct ktrace_buffer *buffer = ktrace_buffer_init((void *)aligned, (uint32_t)slots, "main");
    ktrace_pin_buffer(buffer);
    ktrace_list_extent(&buffer->extent, KTRACE_EXTENT_BUFFER, (size_t)buffer->size);
    ktrace_state.instances[0].buffers[0] = buffer;
    ktrace_state.instances[0].settings.tracer =
        KTRACE_INSTRUMENT && (config->groups != 0 || !KTRACE_SETTINGS) ? KTRACE_TRACER_GRAPH
                                                                       : KTRACE_TRACER_NOP;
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

void ktrace_allow_unaligned(void)
{
    ktrace_aligned_only = false;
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
