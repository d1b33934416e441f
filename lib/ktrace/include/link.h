/*
 * The target's end of the link (docs/link.md), through which ktrace-ctl, ktracer and fdrd drive it.
 * Feed it the bytes that arrive, from a polling loop or a thread:
 *
 *     static struct ktrace_reader reader;
 *     static uint8_t request[512];
 *     static char reply[2048];
 *     static struct ktrace_link link = {
 *         .parser = {request, sizeof(request)}, .reply = {reply, 0, sizeof(reply)},
 *         .answer = ktrace_link_answer, .context = &reader, .send = uart_send};
 *     ktrace_link_serve(&link, &byte, 1);
 */
#ifndef KTRACE_LINK_H
#define KTRACE_LINK_H

#include "frame.h"
#include "text.h"

#ifdef __cplusplus
extern "C" {
#endif

struct ktrace_link {
    struct ktrace_frame_parser parser;
    struct ktrace_text reply;
    /* Carries out a request. Fills link->reply and returns the reply's argument. */
    int32_t (*answer)(struct ktrace_link *link, const struct ktrace_frame *request);
    void *context;
    /* Sends a frame's header of KTRACE_FRAME_HEADER_SIZE bytes, and then its payload. */
    void (*send)(const uint8_t *header, const void *payload, size_t size);
    struct ktrace_frame last_reply; /* private */
};

/* Answers each request that these bytes complete. With ktrace_link_answer it is a control call. */
void ktrace_link_serve(struct ktrace_link *link, const uint8_t *bytes, size_t size);

/* Answers from this library (KTRACE_SETTINGS). link->context is a zeroed struct ktrace_reader. */
int32_t ktrace_link_answer(struct ktrace_link *link, const struct ktrace_frame *request);

#ifdef __cplusplus
}
#endif

#endif
