/*
 * Shares one guest's link among the clients of a socket. Each client has at most one request under
 * way and is not read until it has taken the reply, so a stalled one holds up only itself. The
 * guest sees whole frames, one at a time, in order of arrival.
 */
#ifndef KTRACE_CTL_SERVER_H
#define KTRACE_CTL_SERVER_H

#include "common/target/target.h"
#include "guest.h"

#define SERVER_CLIENTS 256
#define NO_CHANNEL 0 /* the guest's channel 0 is for requests that need no reader */

struct client {
    struct connection connection; /* closed, if only its cleanup remains */
    bool greeted;                 /* by this boot */
    bool awaits_poweroff;
    uint16_t channel;
    struct buffer recovered; /* the pass that the server itself is giving it */
    size_t recovered_sent;

    bool has_request;
    uint64_t turn;
    struct ktrace_frame request;
    struct buffer payload;

    struct buffer claim; /* the instance, a zero byte, and who wants it */
    struct buffer cleanup;
};

struct server {
    struct guest *guest;
    struct client *clients[SERVER_CLIENTS];
    struct buffer hello; /* the guest's; empty while it is not known */
    struct target_facts facts;
    struct buffer failure; /* why the guest cannot answer, or empty */
    uint64_t turns;

    bool link_busy;
    uint16_t tag;
    struct client *asker; /* NULL if it has gone, or the server itself asked */

    int64_t close_at; /* unless a client with a claim makes a request before then */
};

/* Serves a guest that is ready until it is powered off. Returns false if it ended badly. */
bool serve(struct guest *guest, const struct options *options);

/* The rest is shared by the server's two files. */

void client_reply(struct client *client, int32_t argument, const void *payload, size_t size);
void client_refuse(struct client *client, int32_t status, const char *why);

/* Answers the client's request if that needs no guest, and otherwise readies it for the guest. */
void server_triage(struct server *server, struct client *client);

void server_begin_closing(struct server *server);

#endif
