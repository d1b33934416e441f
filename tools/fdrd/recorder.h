/* One instance: its connection to the target, through crashes and reboots, and its log. */
#ifndef FDRD_RECORDER_H
#define FDRD_RECORDER_H

#include "native_log.h"

enum recorder_state {
    RECORDER_DETACHED,
    RECORDER_RECORDING,
    RECORDER_SALVAGED, /* the target stopped answering, and what it held has been saved */
};

struct recorder {
    const struct instance_config *config;
    const char *target_path;
    struct target target;
    enum recorder_state state;
    bool said_waiting;
    bool incomplete; /* some events were lost uncounted */
    struct fetch fetch;
    int64_t next_turn;

    struct log log;
    bool is_native;
    struct native_log native;
    struct live_text *live;
    uint64_t lost;
};

/* Opens the log. A failure is reported; either way the recorder must be closed. */
bool recorder_open(struct recorder *recorder, const struct instance_config *config,
                   const char *target_path, const char *logrotate_folder);

/* Does what is due. Returns false, after reporting it, if the target refuses the instance. */
bool recorder_turn(struct recorder *recorder);

/* Drains the instance and removes it. If some cannot be saved, it stays, and this is false. */
bool recorder_close(struct recorder *recorder);

#endif
