#include "stream_frames.h"

#include "chunk.h"

#define LONGEST_FRAME 16384U
#define LONGEST_LINE 4096U
#define CHECK_MASK ((1U << KTRACE_CHECK_SYMBOLS * KTRACE_SYMBOL_BITS) - 1)

static uint32_t take_bits(struct stream_frame *frame, size_t count)
{
    uint32_t value = 0;

    for (size_t i = 0; i < count; i++, frame->bits_taken++) {
        value |= (frame->symbols[frame->bits_taken / KTRACE_SYMBOL_BITS] >>
                      frame->bits_taken % KTRACE_SYMBOL_BITS &
                  1U)
                 << i;
    }
    return value;
}

/* Returns -1 at the end of the frame. */
static int32_t take_value(struct stream_frame *frame, uint32_t guess, size_t width)
{
    if (frame->bits_taken == frame->bit_count) {
        return -1;
    }
    if (take_bits(frame, 1) == 0) {
        return (int32_t)guess;
    }
    if (frame->bit_count - frame->bits_taken < width) {
        frame->bits_taken = frame->bit_count;
        return -1;
    }
    return (int32_t)take_bits(frame, width);
}

void frame_take_bytes(struct stream_frame *frame, struct buffer *bytes, size_t most)
{
    for (int32_t byte; most > 0 && (byte = take_value(frame, 0, 8)) >= 0; most--) {
        put_char(bytes, (char)byte);
    }
}

bool frame_take_records(struct stream_frame *frame, struct buffer *block,
                        struct ktrace_guesses *guesses)
{
    uint8_t *const bytes = (uint8_t *)buffer_room(block, KTRACE_MAX_BLOCK_SIZE) - block->size;

    for (int32_t id; (id = take_value(frame, bytes[guesses->follower], 8)) >= 0;) {
        const uint32_t slot = (uint32_t)id % KTRACE_GUESS_SLOTS;
        const int32_t size = take_value(frame, guesses->sizes[slot], KTRACE_SIZE_BITS);
        const size_t start = block->size;

        if (size <= 0 || start + (size_t)size > KTRACE_MAX_BLOCK_SIZE) {
            return false;
        }
        bytes[start] = (uint8_t)id;
        for (size_t i = 1; i < (size_t)size; i++) {
            const size_t like = i < KTRACE_HEADER_SIZE ? guesses->previous : guesses->latest[slot];
            const int32_t byte = take_value(frame, bytes[like + i], 8);

            if (byte < 0) {
                return false;
            }
            bytes[start + i] = (uint8_t)byte;
        }
        ktrace_learn(guesses, slot, (uint32_t)start, (uint32_t)size);
        block->size += (size_t)size;
    }
    return true;
}

static bool open_frame(const struct buffer *symbols, struct stream_frame *frame)
{
    struct buffer head = {0};
    uint32_t check = 0;

    if (symbols->size <= KTRACE_CHECK_SYMBOLS) {
        return false;
    }
    const size_t count = symbols->size - KTRACE_CHECK_SYMBOLS;
    *frame = (struct stream_frame){.symbols = (const uint8_t *)symbols->data,
                                   .bit_count = count * KTRACE_SYMBOL_BITS,
                                   .bits_taken = count * KTRACE_SYMBOL_BITS};
    for (size_t i = 0; i < count; i++) {
        check = ktrace_check_symbol(check, frame->symbols[i] & ~KTRACE_SYMBOL_MARK);
    }
    const uint32_t difference =
        (check ^ take_bits(frame, KTRACE_CHECK_SYMBOLS * (size_t)KTRACE_SYMBOL_BITS)) & CHECK_MASK;
    frame->spoilt = difference == CHECK_MASK;
    frame->bits_taken = 0;
    frame_take_bytes(frame, &head, sizeof frame->head);
    const bool sound = (difference == 0 || frame->spoilt) && head.size == sizeof frame->head;
    if (sound) {
        memcpy(&frame->head, head.data, sizeof frame->head);
        swap_fields(&frame->head,
                    frame->head.big_endian != (BYTE_ORDER == BIG_ENDIAN) ? "44112" : "");
    }
    buffer_free(&head);
    return sound;
}

/* A frame that lost its opening byte has gone into the text. */
static void remove_symbols(struct buffer *text)
{
    size_t kept = 0;

    for (size_t i = 0; i < text->size; i++) {
        text->data[kept] = text->data[i];
        kept += (uint8_t)text->data[i] < KTRACE_SYMBOL_MARK;
    }
    text->size = kept;
}

enum stream_piece splitter_take(struct frame_splitter *splitter, uint8_t byte,
                                struct stream_frame *frame)
{
    const bool was_in_frame = splitter->in_frame;

    if (byte == KTRACE_STREAM_OPEN) {
        splitter->in_frame = true;
        splitter->symbols.size = 0;
        return was_in_frame ? PIECE_DAMAGE : PIECE_NONE;
    }
    if (byte == KTRACE_STREAM_CLOSE) {
        splitter->in_frame = false;
        if (!was_in_frame) {
            remove_symbols(&splitter->text);
        }
        return was_in_frame && open_frame(&splitter->symbols, frame) ? PIECE_FRAME : PIECE_DAMAGE;
    }
    if (was_in_frame && byte >= KTRACE_SYMBOL_MARK) {
        put_char(&splitter->symbols, (char)byte);
        splitter->in_frame = splitter->symbols.size < LONGEST_FRAME;
        return PIECE_NONE;
    }
    put_bytes(&splitter->text, &byte, byte != '\r' && byte != '\n' && byte != '\0');
    return byte == '\n' || splitter->text.size >= LONGEST_LINE ? PIECE_TEXT : PIECE_NONE;
}

void splitter_free(struct frame_splitter *splitter)
{
    buffer_free(&splitter->symbols);
    buffer_free(&splitter->text);
}
