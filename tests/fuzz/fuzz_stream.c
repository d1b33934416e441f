/* The one-way stream's receiver. Frames have their checks put right, so that mutations get through.
 */
#include <stdlib.h>

#include "common/export/live_text.h"
#include "common/image/receiver.h"
#include "fuzz.h"
#include "ktrace/format/stream_code.h"

static void mend_checks(uint8_t *data, size_t size)
{
    for (size_t at = 0, start = 0; at < size; at++) {
        start = data[at] == KTRACE_STREAM_OPEN ? at + 1 : start;
        if (data[at] != KTRACE_STREAM_CLOSE || at - start <= KTRACE_CHECK_SYMBOLS) {
            continue;
        }
        uint32_t check = 0;
        for (; start < at - KTRACE_CHECK_SYMBOLS; start++) {
            data[start] |= KTRACE_SYMBOL_MARK;
            check = ktrace_check_symbol(check, data[start] & ~KTRACE_SYMBOL_MARK);
        }
        for (; start < at; start++, check >>= KTRACE_SYMBOL_BITS) {
            data[start] = (uint8_t)(check | KTRACE_SYMBOL_MARK);
        }
    }
}

static void ignore_line(void *context, const struct live_line *line)
{
    (void)context;
    FUZZ_CHECK(line->size != 0 && line->text[line->size - 1] == '\n');
}

static void take_chunk(void *context, const struct chunk *chunk)
{
    FUZZ_CHECK(chunk_is_whole(chunk));
    live_text_add(context, chunk_bytes(chunk), chunk_size(chunk));
    if (chunk->type == KTRACE_CHUNK_END) {
        live_text_pass(context, "", 0);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    uint8_t *const copy = memcpy(alloc_zeroed(size + 1, 1), data, size);
    struct live_text *const live = live_text_create(ignore_line, NULL);
    struct notes notes = {0};
    struct receiver *const receiver =
        receiver_create(&(struct receiver_client){.sink = {take_chunk, live}, .notes = &notes});

    /* One size in 16 keeps its damage. */
    if (size % 16 != 15) {
        mend_checks(copy, size);
    }
    receiver_add(receiver, copy, size / 2);
    receiver_flush(receiver);
    receiver_add(receiver, copy + size / 2, size - size / 2);
    receiver_finish(receiver);
    live_text_destroy(live);
    notes_clear(&notes);
    free(copy);
    return 0;
}
