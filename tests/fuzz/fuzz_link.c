/*
 * The target's server of the link. Random bytes rarely pass a checksum, so the input is a list of
 * pieces: type, argument, length, and that many bytes. Type 0 sends the bytes as they are, and any
 * other sends them as a frame's payload.
 */
#include <string.h>

#include "fuzz.h"
#include "target.h"

#define MAX_REQUEST 200
#define MAX_REPLY 700
#define MAX_PIECES 32
#define PIECE_HEADER 3

static size_t replies;

static void check_reply(const uint8_t *header, const void *payload, size_t size)
{
    uint8_t buffer[MAX_REPLY];
    struct ktrace_frame_parser parser = {.buffer = buffer, .capacity = sizeof(buffer)};
    struct ktrace_frame reply;
    size_t header_size = KTRACE_FRAME_HEADER_SIZE;
    const uint8_t *bytes = payload;

    FUZZ_CHECK(ktrace_frame_parse(&parser, &header, &header_size, &reply) ||
               ktrace_frame_parse(&parser, &bytes, &size, &reply));
    FUZZ_CHECK(size == 0 && reply.payload != NULL && (reply.type & KTRACE_FRAME_REPLY));
    replies++;
}

static void send_frame(struct ktrace_link *link, const struct ktrace_frame *frame)
{
    uint8_t header[KTRACE_FRAME_HEADER_SIZE];

    ktrace_frame_encode(frame, header);
    ktrace_link_serve(link, header, sizeof(header));
    ktrace_link_serve(link, frame->payload, frame->length);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char settings[] = "ftrace.buffer_size=16K\nktrace.grpmask=0xffff";
    static struct ktrace_reader reader;
    uint8_t request[MAX_REQUEST];
    char reply[MAX_REPLY];
    struct ktrace_link link = {.parser = {.buffer = request, .capacity = sizeof(request)},
                               .reply = {reply, 0, sizeof(reply)},
                               .answer = ktrace_link_answer,
                               .context = &reader,
                               .send = check_reply};
    bool in_step = true;

    memset(&reader, 0, sizeof(reader));
    target_boot(settings, strlen(settings));
    for (size_t i = 0; i < MAX_PIECES && size >= PIECE_HEADER && size - PIECE_HEADER >= data[2];
         i++) {
        const struct ktrace_frame frame = {.version = KTRACE_LINK_VERSION + (data[0] == 0x7f),
                                           .type = data[0],
                                           .argument = data[1] < 128 ? data[1] : data[1] * 8 - 1536,
                                           .length = data[2],
                                           .payload = data + PIECE_HEADER};
        replies = 0;
        if (frame.type == 0) {
            ktrace_link_serve(&link, frame.payload, frame.length);
            in_step = false;
        } else {
            send_frame(&link, &frame);
            FUZZ_CHECK(!in_step || replies == (frame.type & KTRACE_FRAME_REPLY ? 0 : 1));
        }
        if (i % 4 == 0) {
            target_work();
        }
        data += PIECE_HEADER + frame.length;
        size -= PIECE_HEADER + frame.length;
    }
    target_check_trace();
    return 0;
}
