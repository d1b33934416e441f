/* A client of QEMU's machine protocol. */
#ifndef KTRACE_CTL_QMP_H
#define KTRACE_CTL_QMP_H

#include <stdbool.h>

#include "common/base/buffer.h"

/* Why QEMU has paused a guest for good, as it does with -no-shutdown. */
enum qmp_ending {
    QMP_RUNNING,
    QMP_POWERED_OFF,
    QMP_RESET,
    QMP_PANICKED,
};

struct qmp {
    int fd; /* -1 once QEMU has closed it */
    enum qmp_ending ending;
    struct buffer message; /* the last, without the white space outside its strings */
};

/* Takes over `fd`. Returns false if the other end does not speak QMP. */
bool qmp_open(struct qmp *qmp, int fd);
void qmp_close(struct qmp *qmp);

/* `arguments` are the members of a JSON object. `passed_fd` goes along unless it is -1. */
bool qmp_call(struct qmp *qmp, const char *command, int passed_fd, const char *arguments, ...)
    __attribute__((format(printf, 4, 5)));

/* For a command with no arguments, whose reply qmp_take_events() passes over. */
void qmp_send(struct qmp *qmp, const char *command);

/* The first number that the last message has under this key, or -1. */
long qmp_number(struct qmp *qmp, const char *key);

/* Reports why the last call failed. Returns false. */
bool qmp_report(struct qmp *qmp, const char *what);

/* Takes the events that have come, without waiting. */
void qmp_take_events(struct qmp *qmp);

#endif
