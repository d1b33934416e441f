/* The link's server, and the other ways out of a target. */
#include <string.h>

#include "rig.h"

static struct ktrace_frame reply;
static char reply_text[2049];

static void receive(const uint8_t *header, const void *payload, size_t size)
{
    static uint8_t buffer[2048];
    struct ktrace_frame_parser parser = {.buffer = buffer, .capacity = sizeof(buffer)};
    size_t header_size = KTRACE_FRAME_HEADER_SIZE;
    const uint8_t *bytes = payload;

    assert_true(ktrace_frame_parse(&parser, &header, &header_size, &reply) ||
                ktrace_frame_parse(&parser, &bytes, &size, &reply));
    memcpy(reply_text, reply.payload, reply.length);
    reply_text[reply.length] = '\0';
}

/* Sends noise, and then the request a byte at a time. Returns the reply's argument. */
static int32_t ask(uint8_t type, int32_t argument, const char *payload)
{
    static struct ktrace_reader reader;
    static uint8_t request[64];
    static char answer[2048];
    static struct ktrace_link link = {.parser = {.buffer = request, .capacity = sizeof(request)},
                                      .reply = {answer, 0, sizeof(answer)},
                                      .answer = ktrace_link_answer,
                                      .context = &reader,
                                      .send = receive};
    const struct ktrace_frame frame = {.version = KTRACE_LINK_VERSION,
                                       .type = type,
                                       .tag = (uint16_t)(reply.tag + 1),
                                       .argument = argument,
                                       .length = (uint32_t)strlen(payload),
                                       .payload = (const uint8_t *)payload};
    uint8_t header[KTRACE_FRAME_HEADER_SIZE];

    ktrace_frame_encode(&frame, header);
    ktrace_link_serve(&link, (const uint8_t *)"noise", 5);
    for (size_t i = 0; i < sizeof(header) + frame.length; i++) {
        ktrace_link_serve(&link,
                          i < sizeof(header) ? header + i : frame.payload + i - sizeof(header), 1);
    }
    assert_int_equal(reply.tag, frame.tag);
    assert_int_equal(reply.type, type | KTRACE_FRAME_REPLY);
    return reply.argument;
}

TEST(the_server_sets_queries_and_refuses)
{
    char too_long[100] = "";

    rig_boot("");
    assert_int_equal(ask(KTRACE_FRAME_HELLO, 0, ""), KTRACE_OK);
    assert_has(reply_text, "max_request 64\n");
    assert_int_equal(ask(KTRACE_FRAME_SET, 0, "ftrace.events=mark"), KTRACE_OK);
    assert_int_equal(ask(KTRACE_FRAME_QUERY, KTRACE_QUERY_SETTINGS, ""), KTRACE_OK);
    assert_has(reply_text, "ftrace.events+=user:mark\n");
    assert_int_equal(ask(KTRACE_FRAME_SET, 0, "ftrace.mode=x"), KTRACE_ERR_INVALID_ARGS);
    assert_has(reply_text, "not one of");
    assert_int_equal(ask(KTRACE_FRAME_RUN, 0, "ls"), KTRACE_ERR_NOT_SUPPORTED);
    assert_int_equal(ask(KTRACE_FRAME_READ_BEGIN, 0, "nobody"), KTRACE_ERR_NOT_FOUND);
    memset(too_long, 'x', sizeof(too_long) - 1);
    assert_int_equal(ask(KTRACE_FRAME_SET, 0, too_long), KTRACE_ERR_INVALID_ARGS);
    assert_has(reply_text, "up to 64 bytes");
}

TEST(a_consuming_read_makes_room_and_then_a_backlog_shows)
{
    rig_boot("ftrace.events=mark\nftrace.mode=streaming");
    KTRACE(mark, "first", 0);
    assert_int_equal(ask(KTRACE_FRAME_READ_BEGIN, KTRACE_READ_CONSUME, "main"), KTRACE_OK);
    do {
        assert_int_equal(ask(KTRACE_FRAME_READ, 1000, ""), KTRACE_OK);
    } while (reply.length == 1000);
    assert_string_equal(values("main", "name"), "");
    assert_false(ktrace_backlog());
    for (int i = 0; i < 1000; i++) {
        KTRACE(mark, "later", i);
    }
    assert_true(ktrace_backlog());
}

TEST(a_panic_ends_the_trace)
{
    const uintptr_t backtrace[] = {RIG_LEAF + 1};

    rig_boot("ftrace.events=mark");
    KTRACE(mark, "before", 0);
    ktrace_panic("out of luck", backtrace, 1);
    KTRACE(mark, "after", 0);
    assert_string_equal(values("main", "name"), "before");
    assert_has(shown("", "text"), "out of luck");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_server_sets_queries_and_refuses),
        cmocka_unit_test(a_consuming_read_makes_room_and_then_a_backlog_shows),
        cmocka_unit_test(a_panic_ends_the_trace),
    };
    return rig_run(tests, COUNT(tests));
}
