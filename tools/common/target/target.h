/* A client of the link (docs/link.md): one connection, one request at a time. */
#ifndef TOOLS_TARGET_TARGET_H
#define TOOLS_TARGET_TARGET_H

#include "connection.h"

#define TARGET_TIMEOUT_MS 20000
#define TARGET_LONGEST_REPLY (1U << 20)
#define TARGET_MISSING_TEXT \
    "no target: give --target or set KTRACE_TARGET to the socket of `ktrace-ctl boot --serve`"
#define TARGET_REBOOTED_TEXT "the target rebooted; `ktrace-ctl read --previous` gives what it left"

/* The request was carried out, but its reply was damaged, and the target cannot repeat it. */
#define TARGET_ERR_REPLY_LOST (-99)

struct target_facts {
    uint32_t max_request;
    uint32_t max_reply;
    uint32_t channels;
    uint32_t notices;
    uint32_t boot_id;
    uint32_t failed;
    uint32_t holds;           /* it takes KTRACE_READ_HOLD */
    uint32_t checks_programs; /* it takes KTRACE_RUN_CHECK */
    uint32_t served;          /* the other end is `ktrace-ctl boot --serve` */
};

struct target {
    const char *path;
    struct connection connection;
    struct target_facts facts;
    int64_t timeout_ms; /* for each reply */
    uint16_t tag;
    bool activity; /* a notice came; the caller clears it */
    bool closing;  /* the guest is about to be powered off */
    /* Once set to an enum host_status, every request fails with it, until the next hello. */
    int32_t fault;
    /* The last reply's payload, or why there was none. Both last until the next call. */
    const char *reply;
    size_t reply_size;
    char fault_text[512];
};

/* The --target flag's value if there is one, else $KTRACE_TARGET, else NULL. */
const char *target_path(const char *flag);

/* Connects to a socket or a serial device, and says hello. On failure `reply` says why. */
bool target_connect(struct target *target, const char *path, int64_t timeout_ms);
/* The same for target_path(flag), but a failure is reported. */
bool target_open(struct target *target, const char *flag, int64_t timeout_ms);
/* Takes over a link that is already open. */
void target_attach(struct target *target, int fd, int64_t timeout_ms);
void target_close(struct target *target);

bool target_hello(struct target *target);
void target_parse_facts(const char *hello, struct target_facts *facts);

/* Returns the reply's argument, or an enum host_status. `text` may be NULL. */
int32_t target_request(struct target *target, uint8_t type, int32_t argument, const char *text);
/* The same, but a failure is reported. */
int32_t target_call(struct target *target, uint8_t type, int32_t argument, const char *text);
/* Makes this the text of the last failure, and returns `status`. */
int32_t target_fail(struct target *target, int32_t status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* Reports why the last request failed. Returns false. */
bool target_report(const struct target *target);

/* Takes the notices that have come, without waiting. */
void target_take_notices(struct target *target);

/* How long a reader may go without asking, if no notice comes. */
int64_t target_poll_ms(const struct target *target);

/*
 * Sleeps until there may be something to read or a job may have ended: a notice, a fault, a signal,
 * the deadline, or the time to poll again.
 */
void target_wait(struct target *target, int64_t deadline);

#endif
