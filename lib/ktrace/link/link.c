#include "../include/link.h"

static int32_t link_carry_out(struct ktrace_link *link, const struct ktrace_frame *request)
{
    if (request->version != KTRACE_LINK_VERSION) {
        ktrace_print(&link->reply, "the target speaks version %u of the link", KTRACE_LINK_VERSION);
        return KTRACE_ERR_NOT_SUPPORTED;
    }
    if (request->payload == NULL) {
        ktrace_print(&link->reply, "the target takes requests of up to %u bytes",
                     (unsigned)link->parser.capacity);
        return KTRACE_ERR_INVALID_ARGS;
    }
    if (request->type == KTRACE_FRAME_HELLO) {
        ktrace_print(&link->reply, "max_request %u\nmax_reply %u\n",
                     (unsigned)link->parser.capacity, (unsigned)link->reply.capacity);
    }
    const int32_t result = link->answer(link, request);
    if (request->type == KTRACE_FRAME_QUERY && !ktrace_text_fits(&link->reply)) {
        link->reply.size = 0;
        ktrace_print(&link->reply, "the answer is longer than the target's reply buffer");
        return KTRACE_ERR_BUFFER_TOO_SMALL;
    }
    return result;
}

void ktrace_link_serve(struct ktrace_link *link, const uint8_t *bytes, size_t size)
{
    struct ktrace_frame frame;
    uint8_t header[KTRACE_FRAME_HEADER_SIZE];

    while (ktrace_frame_parse(&link->parser, &bytes, &size, &frame)) {
        if (frame.type & KTRACE_FRAME_REPLY) {
            continue; /* a line that echoes must not make the target talk to itself */
        }
        link->reply.size = 0;
        frame.argument = link_carry_out(link, &frame);
        if (link->reply.size > link->reply.capacity) {
            link->reply.size = link->reply.capacity - 1;
        }
        frame.version = KTRACE_LINK_VERSION;
        frame.type |= KTRACE_FRAME_REPLY;
        frame.payload = (const uint8_t *)link->reply.data;
        frame.length = (uint32_t)link->reply.size;
        ktrace_frame_encode(&frame, header);
        link->send(header, frame.payload, frame.length);
    }
}
