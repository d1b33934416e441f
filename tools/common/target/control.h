/* Settings, queries and claims on a target. Failures are reported on stderr. */
#ifndef TOOLS_TARGET_CONTROL_H
#define TOOLS_TARGET_CONTROL_H

#include "origins.h"

/* Applies settings, and shows the target's messages. `flags` are enum ktrace_set_flag. */
bool target_set(struct target *target, const char *settings, uint32_t flags);

/* Shows the messages of a reply to a `set`, each after `place` unless that is NULL. */
void show_messages(const char *messages, const char *place, bool as_warnings);

/* Replaces the contents of `text`, and ends them with a zero byte. */
bool target_query(struct target *target, enum ktrace_query query, struct buffer *text);

/* Adds a line to a settings text: the instance's prefix, a dot, and the rest as given. */
void add_setting(struct buffer *settings, const char *instance, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Finds an instance's key in the settings query's text. The caller frees it; NULL if absent. */
char *setting_value(struct buffer *settings, const char *instance, const char *key);

/* Applies one setting to `main`, for NULL, or to an instance that must already exist. */
bool target_change(struct target *target, const char *instance, const char *setting);

/* The size of an instance's rings, over all CPUs. */
bool target_ring_bytes(struct target *target, const char *instance, uint64_t *bytes);

/*
 * Keeps other claimants off an instance, and has the server apply `cleanup` if this client vanishes
 * before target_release(). A target with no server has one client at a time, and gets neither.
 */
bool target_claim(struct target *target, const char *instance, const char *cleanup);
/* The same, but it returns a status and reports nothing. */
int32_t target_try_claim(struct target *target, const char *name, const char *cleanup);
/* A power-off waits for every claim. This one keeps nobody off anything. */
void target_delay_poweroff(struct target *target);
void target_release(struct target *target);

#endif
