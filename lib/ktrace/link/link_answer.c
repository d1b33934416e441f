/* The link's requests, carried out by direct calls: for targets with no user mode in between. */
#include "../core/state.h"

#if KTRACE_SETTINGS

static int32_t answer_read_begin(struct ktrace_link *link, const struct ktrace_frame *request)
{
    char instance[KTRACE_INSTANCE_NAME_SIZE + 1];
    KTRACE_TEXT_IN(name, instance);
    const uint32_t flags = (uint32_t)request->argument;

    ktrace_print(&name, "%.*s", (int)request->length, (const char *)request->payload);
    if (flags & KTRACE_READ_PREVIOUS) {
        ktrace_print(&link->reply, "this target keeps no previous trace");
        return KTRACE_ERR_NOT_FOUND;
    }
    const int32_t status = ktrace_read_begin(link->context, ktrace_image.root, instance, flags);
    if (status != KTRACE_OK) {
        ktrace_print(&link->reply, "no instance '%s' with a buffer", instance);
    }
    return status;
}

int32_t ktrace_link_answer(struct ktrace_link *link, const struct ktrace_frame *request)
{
    struct ktrace_text *reply = &link->reply;
    const uint32_t argument = (uint32_t)request->argument;

    if (request->type == KTRACE_FRAME_HELLO) {
        ktrace_print(reply,
                     "channels 1\nnotices 0\nboot_id %u\nfailed 0\nholds 1\nchecks_programs 1\n",
                     (unsigned)ktrace_image.root->header.boot_id);
        return KTRACE_OK;
    }
    if (request->type == KTRACE_FRAME_SET) {
        return ktrace_set((const char *)request->payload, request->length, argument, reply);
    }
    if (request->type == KTRACE_FRAME_QUERY) {
        return ktrace_query(argument, reply);
    }
    if (request->type == KTRACE_FRAME_READ_BEGIN) {
        return answer_read_begin(link, request);
    }
    if (request->type == KTRACE_FRAME_READ) {
        reply->size = ktrace_read(link->context, reply->data,
                                  argument < reply->capacity ? argument : reply->capacity);
        return KTRACE_OK;
    }
    ktrace_print(reply, request->type == KTRACE_FRAME_RUN
                            ? "this target runs no programs"
                            : "this target does not take that request");
    return KTRACE_ERR_NOT_SUPPORTED;
}

#endif
