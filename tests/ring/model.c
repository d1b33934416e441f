/*
 * Seeded random histories on tiny rings, against a model with no sequence numbers, cursors or
 * barriers. It leaves to the writer how many events fit a block, within bounds, and notes which
 * went where. The two must agree on every event that is kept and every one that is lost.
 */
#include <stdio.h>

#include "audit.h"

#define SEEDS 1500
#define OPERATIONS 400
/* The most that goes with an event's bytes: two threads, a text, a restart and a time. */
#define OVERHEAD 140U
#define TIME_SPAN ((uint64_t)KTRACE_TIME_SPAN)

struct model_block {
    uint64_t first; /* the number of its first event; the others follow with no gap */
    uint32_t events;
    bool overwritten;
};

struct model {
    struct model_block blocks[OPERATIONS + 1]; /* all that there ever were */
    uint32_t block_count;
    uint32_t in_slot[RIG_MAX_SLOTS]; /* 1 + an index into `blocks`, or 0 */
    uint32_t slots;
    uint32_t head;
    uint32_t pin;
    uint32_t tail_block;
    uint64_t tail;    /* the first event that is not consumed */
    uint64_t rewound; /* the first event after the last rewind */
    uint64_t dropped;
    bool circular;
    bool closed;
    uint64_t restarted;            /* when, if no event has been written since */
    uint64_t restarts[OPERATIONS]; /* before each event, by its number modulo this */
};

static bool open_block(struct model *model, uint64_t first)
{
    const uint32_t slot = model->head + 1 < model->slots ? model->head + 1 : model->pin;
    const uint32_t victim = model->in_slot[slot];

    if (victim > model->tail_block && !model->circular) {
        return false;
    }
    if (victim > 0) {
        model->blocks[victim - 1].overwritten = true;
    }
    model->blocks[model->block_count++] = (struct model_block){.first = first};
    model->in_slot[slot] = model->block_count;
    model->head = slot;
    return true;
}

static void write_both(struct model *model, enum rig_kind kind, uint32_t size)
{
    const struct ktrace_ring *ring = rig_ring(0);
    const struct ktrace_block *block = ring->block;
    const uint32_t fill = block->fill;
    const uint64_t number = rig_cpu.attempts;

    rig_write(kind, size);
    CHECK((ring->block->fill & KTRACE_FILL_BYTES) <= KTRACE_BLOCK_SIZE);
    if (ring->block == block && block->fill >> 16 != fill >> 16) {
        CHECK(!model->closed);
    } else {
        CHECK(model->closed || (fill & KTRACE_FILL_BYTES) + size + OVERHEAD > KTRACE_BLOCK_SIZE);
        model->closed = !open_block(model, number);
    }
    if (model->closed) {
        model->dropped++;
    } else {
        model->blocks[model->block_count - 1].events++;
        model->restarts[number % OPERATIONS] = model->restarted;
        model->restarted = 0;
    }
}

static void consume_all(struct model *model)
{
    model->tail = rig_cpu.attempts;
    model->tail_block = model->block_count - 1;
    if (model->block_count > model->pin) {
        model->pin = 0;
    }
}

static void compare(const struct model *model, struct ktrace_root *root, uint32_t flags,
                    size_t piece)
{
    static struct audit_image image;
    static struct audit audit;
    const struct audit_ring *ring = &audit.rings[0];
    size_t count = 0;

    audit_read(&image, root, flags, piece);
    audit_decode(&audit, &image);
    for (uint32_t i = 0; i < model->block_count; i++) {
        const struct model_block *block = &model->blocks[i];
        for (uint64_t number = block->first; number < block->first + block->events; number++) {
            if (!block->overwritten && number >= model->tail) {
                CHECK(count < ring->count && ring->numbers[count] == number);
                CHECK(ring->restarts[count++] == model->restarts[number % OPERATIONS]);
            }
        }
    }
    CHECK(count == ring->count);
    CHECK(ktrace_counts_total(&ring->begin) == model->tail);
    CHECK(ktrace_counts_total(&ring->end) == rig_cpu.attempts);
    CHECK(ring->end.full == model->dropped && ring->end.nested == 0);
    CHECK(ring->consumed == model->tail - model->rewound);
}

static void pass_time(uint64_t *seed)
{
    static const uint64_t leaps[] = {1, 1000, 1ULL << 32, TIME_SPAN - 1, TIME_SPAN, 2 * TIME_SPAN};

    if (KTRACE_CLOCK_BITS < 64) {
        rig_cpu.clock += rig_random(seed, 1ULL << KTRACE_CLOCK_BITS % 64);
    } else if (rig_random(seed, 4) == 0 && rig_cpu.clock > 3) {
        rig_cpu.clock -= 3;
    } else {
        rig_cpu.clock += leaps[rig_random(seed, sizeof(leaps) / sizeof(leaps[0]))];
    }
    CHECK(ktrace_now() == rig_cpu.clock);
}

static void end_boot(struct model *model)
{
    if (model->block_count < model->pin) {
        model->pin = rig_cpu.attempts > 0 ? model->block_count : 0;
    }
    ktrace_end_of_boot();
}

static void control(struct model *model, uint64_t *seed)
{
    const uint64_t choice = rig_random(seed, 8);

    if (choice < 3) {
        compare(model, ktrace_live_root(), KTRACE_READ_CONSUME, 1 + rig_random(seed, 300));
        consume_all(model);
    } else if (choice == 3) {
        ktrace_rewind();
        consume_all(model);
        model->rewound = model->tail;
        model->pin = 0;
    } else if (choice == 4) {
        const enum ktrace_mode mode = (enum ktrace_mode)rig_random(seed, 3);
        model->circular = mode == KTRACE_CIRCULAR;
        CHECK(ktrace_start(KTRACE_GRP_ALL, mode) == KTRACE_OK);
    } else if (choice == 5) {
        ktrace_stop();
        rig_write(rig_cpu.thread != 0 ? (enum rig_kind)rig_random(seed, RIG_KINDS) : RIG_FIXED, 8);
        rig_cpu.attempts--;
        ktrace_start(KTRACE_GRP_ALL, model->circular ? KTRACE_CIRCULAR : KTRACE_ONESHOT);
        model->restarted = rig_cpu.clock;
    } else {
        end_boot(model);
    }
}

static void run_history(uint64_t seed)
{
    static struct model model;
    const uint32_t slots = 2 + (uint32_t)rig_random(&seed, RIG_MAX_SLOTS - 1);
    const bool circular = rig_random(&seed, 2);
    const uint64_t kind = rig_random(&seed, 3);
    const bool has_threads = rig_random(&seed, 4) > 0;
    const uint64_t controls = rig_random(&seed, 8); /* per hundred operations */

    rig_boot(1, slots, circular ? KTRACE_CIRCULAR : KTRACE_STREAMING, kind == 0);
    if (kind == 1) {
        rig_age();
    }
    rig_threads = 2 + (uint32_t)rig_random(&seed, rig_random(&seed, 2) ? 3 : RIG_MAX_THREADS - 1);
    model = (struct model){
        .blocks[0] = {.first = rig_cpu.attempts},
        .block_count = 1,
        .in_slot[0] = 1,
        .slots = slots,
        .pin = kind == 0 && slots >= 3 ? slots / 2 : 0,
        .tail = rig_cpu.attempts,
        .rewound = rig_cpu.attempts,
        .dropped = rig_ring(0)->full.low,
        .circular = circular,
    };
    for (size_t i = 0; i < OPERATIONS; i++) {
        const uint64_t choice = rig_random(&seed, 100);
        if (choice < controls) {
            control(&model, &seed);
        } else if (choice < 12) {
            compare(&model, ktrace_live_root(), 0, 1 + rig_random(&seed, 300));
        } else if (choice < 16) {
            pass_time(&seed);
        } else if (choice < 22 && has_threads) {
            rig_set_thread();
        } else {
            const enum rig_kind how =
                (enum rig_kind)rig_random(&seed, rig_cpu.thread != 0 ? RIG_KINDS : RIG_SWITCH);
            write_both(&model, how,
                       how == RIG_BYTES ? 8 + (uint32_t)rig_random(&seed, RIG_MAX_BYTES - 7) : 0);
        }
    }
    compare(&model, ktrace_live_root(), 0, SIZE_MAX);
}

void prove_against_model(void)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        run_history(seed << 32);
    }
    printf("%d histories\n", SEEDS);
}
