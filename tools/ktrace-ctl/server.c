#include "server.h"

#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/base/user_input.h"
#include "common/base/waiting.h"
#include "listener.h"

/* Before the power goes, recorders get as long as they need, unless all stall for this long. */
#define CLOSING_GRACE_MS 15000

static void server_notify(struct server *server, int32_t notice, const char *text)
{
    const struct ktrace_frame frame = {.type = KTRACE_FRAME_NOTICE,
                                       .argument = notice,
                                       .length = (uint32_t)strlen(text),
                                       .payload = (const uint8_t *)text};

    for (size_t i = 0; i < SERVER_CLIENTS; i++) {
        struct client *client = server->clients[i];
        /* The cap is for a stalled client, which by then has a notice or a reply to wake it. */
        if (client != NULL && client->connection.fd >= 0 && client->greeted &&
            (notice != KTRACE_NOTICE_ACTIVITY ||
             client->connection.unsent.size < 2 * (size_t)server->facts.max_reply)) {
            connection_queue(&client->connection, &frame);
        }
    }
}

void server_begin_closing(struct server *server)
{
    if (server->close_at == NEVER) {
        server->close_at = now_ms() + CLOSING_GRACE_MS;
        server_notify(server, HOST_NOTICE_CLOSING, "");
    }
}

static void free_client(struct server *server, size_t slot)
{
    struct client *client = server->clients[slot];

    if (server->asker == client) {
        server->asker = NULL;
    }
    buffer_free(&client->recovered);
    connection_close(&client->connection);
    buffer_free(&client->payload);
    buffer_free(&client->claim);
    buffer_free(&client->cleanup);
    free(client);
    server->clients[slot] = NULL;
}

/* Its cleanup becomes its last request, ahead of those of any client that comes after it. */
static void disconnect(struct server *server, struct client *client)
{
    if (server->asker == client) {
        server->asker = NULL;
    }
    connection_close(&client->connection);
    client->claim.size = 0;
    client->payload.size = 0;
    put_text(&client->payload, buffer_text(&client->cleanup));
    client->request = (struct ktrace_frame){.type = KTRACE_FRAME_SET,
                                            .argument = KTRACE_SET_LENIENT,
                                            .length = (uint32_t)client->payload.size};
    client->has_request = client->cleanup.size > 0 && server->failure.size == 0;
    client->awaits_poweroff = false;
    client->turn = 0;
}

static bool takes_requests(const struct client *client)
{
    return client->connection.fd >= 0 && !client->has_request &&
           client->connection.unsent.size == 0;
}

static void take_requests(struct server *server, struct client *client)
{
    struct ktrace_frame frame;

    while (takes_requests(client) && connection_next(&client->connection, &frame)) {
        if ((frame.type & KTRACE_FRAME_REPLY) == 0) {
            client->request = frame;
            client->has_request = true;
            client->turn = ++server->turns;
            client->payload.size = 0;
            if (frame.payload != NULL) {
                put_bytes(&client->payload, frame.payload, frame.length);
            }
            if (server->close_at != NEVER && client->claim.size > 0) {
                server->close_at = now_ms() + CLOSING_GRACE_MS;
            }
            server_triage(server, client);
        }
    }
}

static void move_bytes(struct server *server, struct client *client, short happened)
{
    struct connection *connection = &client->connection;
    const bool hung_up = happened & (POLLHUP | POLLERR);

    if (!connection_send(connection) ||
        (takes_requests(client) ? happened != 0 && !connection_receive(connection) : hung_up)) {
        disconnect(server, client);
    }
}

static void accept_client(struct server *server, int listener)
{
    const int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);

    for (size_t i = 0; fd >= 0 && i < SERVER_CLIENTS; i++) {
        if (server->clients[i] == NULL) {
            server->clients[i] = alloc_zeroed(1, sizeof(struct client));
            connection_open(&server->clients[i]->connection, fd, server->facts.max_request);
            return;
        }
    }
    if (fd >= 0) {
        report("turned a client away: %d are connected", SERVER_CLIENTS);
        close(fd);
    }
}

static void ask_guest(struct server *server, struct client *asker, struct ktrace_frame request)
{
    request.tag = ++server->tag;
    server->link_busy = true;
    server->asker = asker;
    connection_queue(&server->guest->link, &request);
}

static bool is_for_guest(const struct client *client)
{
    return client != NULL && client->has_request && !client->awaits_poweroff &&
           client->request.type != KTRACE_FRAME_HELLO;
}

static void forward_next_request(struct server *server)
{
    struct client *next = NULL;

    for (size_t i = 0; i < SERVER_CLIENTS; i++) {
        struct client *client = server->clients[i];
        if (is_for_guest(client) && (next == NULL || client->turn < next->turn)) {
            next = client;
        }
    }
    if (next != NULL && !server->link_busy && server->hello.size > 0) {
        struct ktrace_frame request = next->request;
        request.channel = next->channel;
        request.payload = (const uint8_t *)next->payload.data;
        ask_guest(server, next, request);
    }
}

/* Fails the requests that the guest will now never answer, and lets waiting hellos through. */
static void void_requests(struct server *server, int32_t status, const char *why)
{
    server->asker = NULL;
    for (size_t i = 0; i < SERVER_CLIENTS; i++) {
        struct client *client = server->clients[i];
        if (client == NULL) {
            continue;
        }
        client->cleanup.size = 0;
        if (status == HOST_ERR_REBOOTED) {
            client->claim.size = 0;
        }
        if (is_for_guest(client)) {
            client_refuse(client, status, why);
        } else if (client->has_request && !client->awaits_poweroff) {
            server_triage(server, client);
        }
    }
}

static void take_hello(struct server *server, const struct ktrace_frame *reply)
{
    put_bytes(&server->hello, reply->payload, reply->length);
    server->failure.size = 0;
    target_parse_facts(buffer_text(&server->hello), &server->facts);
    if (server->facts.boot_id > 1) {
        report("the guest was reset, and is ready again");
    }
    server_notify(server, KTRACE_NOTICE_READY, "");
    void_requests(server, HOST_ERR_REBOOTED, TARGET_REBOOTED_TEXT);
}

static void greet_guest(struct server *server)
{
    server->hello.size = 0;
    ask_guest(server, NULL, (struct ktrace_frame){.type = KTRACE_FRAME_HELLO});
}

static void take_guest_frame(struct server *server, const struct ktrace_frame *frame)
{
    if (frame->type == KTRACE_FRAME_NOTICE && frame->argument == KTRACE_NOTICE_READY) {
        greet_guest(server);
    } else if (frame->type == KTRACE_FRAME_NOTICE) {
        server_notify(server, frame->argument, "");
    } else if (server->link_busy && frame->tag == server->tag) {
        server->link_busy = false;
        if (frame->type == (KTRACE_FRAME_HELLO | KTRACE_FRAME_REPLY)) {
            take_hello(server, frame);
        } else if (server->asker != NULL) {
            client_reply(server->asker, frame->argument, frame->payload, frame->length);
        }
        server->asker = NULL;
    }
}

static void declare_failure(struct server *server, int64_t timeout_ms)
{
    const struct guest *guest = server->guest;

    guest_report(guest, timeout_ms);
    if (guest->state == GUEST_HALTED) {
        put_format(&server->failure, "the kernel panicked: %.300s", guest->panic);
    } else if (guest->state == GUEST_OFF) {
        put_format(&server->failure, "the guest powered itself off");
    } else {
        put_format(&server->failure, "the guest hangs after a reset");
    }
    put_format(&server->failure, "%s",
               guest->state != GUEST_OFF ? "; `ktrace-ctl recover -o FILE` takes its trace" : "");
    server_notify(server, HOST_NOTICE_HALTED, server->failure.data);
    void_requests(server, HOST_ERR_HALTED, server->failure.data);
}

static void serve_once(struct server *server, int listener)
{
    struct pollfd fds[SERVER_CLIENTS + 1 + GUEST_POLL_FDS];
    int64_t deadline = server->close_at;
    struct ktrace_frame frame;
    size_t slots = 0;

    for (size_t i = 0; i < SERVER_CLIENTS; i++) {
        const struct client *client = server->clients[i];
        fds[i] = (struct pollfd){.fd = client != NULL ? client->connection.fd : -1};
        if (client != NULL) {
            slots = i + 1;
            fds[i].events = (short)((takes_requests(client) ? POLLIN : 0) |
                                    (connection_events(&client->connection) & POLLOUT));
            deadline =
                takes_requests(client) && client->connection.unparsed_size > 0 ? 0 : deadline;
        }
    }
    fds[slots] = (struct pollfd){.fd = listener, .events = POLLIN};
    guest_poll_fds(server->guest, fds + slots + 1);
    poll(fds, slots + 1 + GUEST_POLL_FDS, wait_ms(deadline));

    guest_pump(server->guest);
    while (guest_next_frame(server->guest, &frame)) {
        take_guest_frame(server, &frame);
    }
    /* Departures come first, so that a dead client's claim never stands in a live one's way. */
    for (size_t i = 0; i < slots; i++) {
        if (fds[i].fd >= 0) {
            move_bytes(server, server->clients[i], fds[i].revents);
        }
    }
    for (size_t i = 0; i < slots; i++) {
        struct client *client = server->clients[i];
        if (client != NULL && client->connection.fd >= 0) {
            take_requests(server, client);
        } else if (client != NULL && !client->has_request) {
            free_client(server, i);
        }
    }
    if (fds[slots].revents & POLLIN) {
        accept_client(server, listener);
    }
    forward_next_request(server);
}

static bool time_to_close(const struct server *server)
{
    bool claimed = false;
    for (size_t i = 0; i < SERVER_CLIENTS; i++) {
        claimed |= server->clients[i] != NULL && server->clients[i]->claim.size > 0;
    }
    return server->close_at != NEVER && (!claimed || now_ms() >= server->close_at);
}

/* Returns false if it cuts a recording off. */
static bool close_down(struct server *server)
{
    struct buffer undrained = {0};

    for (size_t i = 0; i < SERVER_CLIENTS; i++) {
        const struct client *client = server->clients[i];
        if (client != NULL && client->claim.size > 0 && server->close_at != NEVER &&
            undrained.size == 0) {
            put_format(&undrained,
                       "%s stalled and did not drain its recording: the rest of it is lost",
                       client->claim.data + strlen(client->claim.data) + 1);
            report("%s", undrained.data);
        }
    }
    guest_end(server->guest);
    for (size_t i = 0; i < SERVER_CLIENTS; i++) {
        struct client *client = server->clients[i];
        if (client != NULL && client->awaits_poweroff) {
            client_reply(client, undrained.size > 0 ? KTRACE_ERR_BAD_STATE : KTRACE_OK,
                         undrained.data, undrained.size);
            connection_send(&client->connection);
        }
        if (client != NULL) {
            free_client(server, i);
        }
    }
    buffer_free(&server->hello);
    buffer_free(&server->failure);
    const bool drained = undrained.size == 0;
    buffer_free(&undrained);
    return drained;
}

bool serve(struct guest *guest, const struct options *options)
{
    struct server server = {.guest = guest, .close_at = NEVER};
    int64_t ready_by = now_ms() + options->timeout_ms;
    int listener = -1;
    bool well = true;

    greet_guest(&server);
    while (guest->state != GUEST_GONE && !time_to_close(&server) && (listener >= 0 || well)) {
        serve_once(&server, listener);
        if (guest->state == GUEST_BOOTING) {
            server.hello.size = 0;
        }
        if (server.hello.size > 0) {
            ready_by = now_ms() + options->timeout_ms;
        }
        if (server.failure.size == 0 &&
            (guest->state == GUEST_HALTED || guest->state == GUEST_OFF || now_ms() > ready_by)) {
            declare_failure(&server, options->timeout_ms);
            well = guest->state == GUEST_OFF;
        }
        if (listener < 0 && server.hello.size > 0) {
            listener = listener_open(options->serve);
            well &= listener >= 0;
        }
        if (interrupted() || guest->state == GUEST_OFF) {
            server_begin_closing(&server);
        }
    }
    if (guest->state == GUEST_GONE) {
        guest_report(guest, options->timeout_ms);
        well = false;
    }
    if (listener >= 0) {
        unlink(options->serve);
        close(listener);
    }
    return close_down(&server) && well;
}
