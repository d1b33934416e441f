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
    if (request->type == KTRACE_FRAME_QUERY &&
        (!ktrace_text_fits(&link->reply) || result == KTRACE_ERR_BUFFER_TOO_SMALL)) {
        link->reply.size = 0;
        ktrace_print(&link->reply, "the answer is longer than the target's reply buffer");
        return KTRACE_ERR_BUFFER_TOO_SMALL;
    }
    return result;
}

static void link_send(const struct ktrace_link *link, const struct ktrace_frame *reply)
{
    uint8_t header[KTRACE_FRAME_HEADER_SIZE];

    ktrace_frame_encode(reply, header);
    link->send(header, reply->payload, reply->length);
}

/* The last reply is still in its buffer. If it is not the one wanted, that request never came. */
static void link_repeat(const struct ktrace_link *link, struct ktrace_frame *request)
{
    const bool held = link->last_reply.type != 0 && link->last_reply.tag == request->argument;

    request->type |= KTRACE_FRAME_REPLY;
    request->argument = KTRACE_ERR_NOT_FOUND;
    request->length = 0;
    link_send(link, held ? &link->last_reply : request);
}

void ktrace_link_serve(struct ktrace_link *link, const uint8_t *bytes, size_t size)
{
    struct ktrace_frame *const reply = &link->last_reply;
    struct ktrace_frame request;

    while (ktrace_frame_parse(&link->parser, &bytes, &size, &request)) {
        if (request.type & KTRACE_FRAME_REPLY) {
            continue; /* a line that echoes must not make the target talk to itself */
        }
        if (request.type == KTRACE_FRAME_REPEAT && request.version == KTRACE_LINK_VERSION) {
            link_repeat(link, &request);
            continue;
        }
        link->reply.size = 0;
        reply->argument = link_carry_out(link, &request);
        if (link->reply.size > link->reply.capacity) {
            link->reply.size = link->reply.capacity - 1;
        }
        reply->version = KTRACE_LINK_VERSION;
        reply->type = request.type | KTRACE_FRAME_REPLY;
        reply->channel = request.channel;
        reply->tag = request.tag;
        reply->payload = (const uint8_t *)link->reply.data;
        reply->length = (uint32_t)link->reply.size;
        link_send(link, reply);
    }
}
