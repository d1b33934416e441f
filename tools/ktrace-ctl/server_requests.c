/* The requests that the server answers itself. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/base/user_input.h"
#include "server.h"

void client_reply(struct client *client, int32_t argument, const void *payload, size_t size)
{
    struct ktrace_frame reply = client->request;

    reply.type |= KTRACE_FRAME_REPLY;
    reply.argument = argument;
    reply.payload = payload;
    reply.length = (uint32_t)size;
    if (client->connection.fd >= 0) {
        connection_queue(&client->connection, &reply);
    }
    client->has_request = false;
}

void client_refuse(struct client *client, int32_t status, const char *why)
{
    client_reply(client, status, why, strlen(why));
}

static void answer_hello(const struct server *server, struct client *client)
{
    const struct target_facts *facts = &server->facts;
    struct buffer text = {0};

    put_format(&text,
               "max_request %u\nmax_reply %u\nchannels 1\nnotices %u\nboot_id %u\nfailed %u\n"
               "holds %u\nchecks_programs %u\nserved 1\n",
               facts->max_request, facts->max_reply, facts->notices, facts->boot_id, facts->failed,
               facts->holds, facts->checks_programs);
    client->greeted = true;
    client_reply(client, KTRACE_OK, text.data, text.size);
    buffer_free(&text);
}

static void answer_claim(const struct server *server, struct client *client)
{
    put_char(&client->payload, '\0');
    char *cleanup = client->payload.data;
    const char *instance = strsep(&cleanup, "\n");
    const char *claimant = strsep(&cleanup, "\n");

    if (cleanup == NULL) {
        client_refuse(client, KTRACE_ERR_INVALID_ARGS, "a claim starts with two lines");
        return;
    }
    for (size_t i = 0; i < SERVER_CLIENTS; i++) {
        const struct client *other = server->clients[i];
        if (other != NULL && other != client && other->claim.size > 0 &&
            strcmp(other->claim.data, instance) == 0) {
            struct buffer why = {0};
            put_format(&why, "the instance %s is in use by %s", instance,
                       other->claim.data + strlen(instance) + 1);
            client_refuse(client, KTRACE_ERR_BAD_STATE, why.data);
            buffer_free(&why);
            return;
        }
    }
    client->claim.size = 0;
    put_format(&client->claim, "%s%c%s", instance, 0, claimant);
    client->cleanup.size = 0;
    put_format(&client->cleanup, "%s", cleanup);
    client_reply(client, KTRACE_OK, NULL, 0);
}

static void add_to_buffer(void *context, const struct chunk *chunk)
{
    put_chunk(context, chunk);
}

/* Other clients wait meanwhile, as they would for the guest, which is held still. */
static void answer_recover(const struct server *server, struct client *client)
{
    client->recovered.size = client->recovered_sent = 0;
    if (qemu_read_trace(&server->guest->qemu,
                        (uint32_t)client->request.argument & KTRACE_READ_FREED,
                        (struct chunk_sink){add_to_buffer, &client->recovered})) {
        client_reply(client, KTRACE_OK, NULL, 0);
        return;
    }
    client_refuse(client, KTRACE_ERR_NOT_FOUND,
                  "no trace came out of the guest's memory; `ktrace-ctl boot --serve` printed why");
}

static uint32_t read_size(const struct server *server, const struct client *client)
{
    return MIN((uint32_t)client->request.argument, server->facts.max_reply);
}

static void answer_recovered_read(const struct server *server, struct client *client)
{
    const size_t size =
        MIN(read_size(server, client), client->recovered.size - client->recovered_sent);

    client_reply(client, KTRACE_OK, client->recovered.data + client->recovered_sent, size);
    client->recovered_sent += size;
}

/* Only clients that read take a channel, so that idle ones cannot use them up. */
static bool assign_channel(const struct server *server, struct client *client)
{
    for (uint32_t channel = 1; client->channel == NO_CHANNEL && channel < server->facts.channels;
         channel++) {
        bool taken = false;
        for (size_t i = 0; i < SERVER_CLIENTS; i++) {
            taken |= server->clients[i] != NULL && server->clients[i]->channel == channel;
        }
        if (!taken) {
            client->channel = (uint16_t)channel;
            /* What the channel's last user was given is new to this one. */
            client->request.argument &= ~(int32_t)(KTRACE_READ_CONTINUE | KTRACE_READ_RELEASE);
        }
    }
    return client->channel != NO_CHANNEL;
}

static void ready_for_guest(const struct server *server, struct client *client)
{
    const uint8_t type = client->request.type;

    if (type == KTRACE_FRAME_READ_BEGIN) {
        buffer_free(&client->recovered);
    }
    if (server->failure.size > 0) {
        client_refuse(client, HOST_ERR_HALTED, server->failure.data);
    } else if (type == KTRACE_FRAME_READ_BEGIN && !assign_channel(server, client)) {
        client_refuse(client, KTRACE_ERR_NO_MEMORY, "too many clients are reading the target");
    } else if (type == KTRACE_FRAME_READ && client->channel == NO_CHANNEL) {
        client_refuse(client, KTRACE_ERR_BAD_STATE, "no pass has begun");
    } else if (type == KTRACE_FRAME_READ) {
        client->request.argument = (int32_t)read_size(server, client);
    }
}

void server_triage(struct server *server, struct client *client)
{
    const struct ktrace_frame *request = &client->request;

    if (request->version != KTRACE_LINK_VERSION) {
        client_refuse(client, KTRACE_ERR_NOT_SUPPORTED, "the server speaks version 1 of the link");
    } else if (request->length != client->payload.size) {
        client_refuse(client, KTRACE_ERR_INVALID_ARGS, "the request is longer than max_request");
    } else if (request->type == KTRACE_FRAME_HELLO) {
        if (server->hello.size > 0 || server->failure.size > 0) {
            answer_hello(server, client); /* otherwise it waits for the boot */
        }
    } else if (request->type == HOST_FRAME_CLAIM) {
        answer_claim(server, client);
    } else if (request->type == HOST_FRAME_RELEASE) {
        client->claim.size = 0;
        client->cleanup.size = 0;
        client_reply(client, KTRACE_OK, NULL, 0);
    } else if (request->type == HOST_FRAME_RECOVER) {
        answer_recover(server, client);
    } else if (request->type >= KTRACE_FRAME_HOST_FIRST || request->type == KTRACE_FRAME_REPEAT) {
        client_refuse(client, KTRACE_ERR_NOT_SUPPORTED, "the server does not take that request");
    } else if (request->type == KTRACE_FRAME_READ && client->recovered.size > 0) {
        answer_recovered_read(server, client);
    } else if (request->type == KTRACE_FRAME_POWEROFF) {
        client->awaits_poweroff = true;
        server_begin_closing(server);
    } else {
        ready_for_guest(server, client);
    }
}
