#include "json.h"

#define LINE_DEPTH 2U /* whatever is deeper stays on its line */

static void break_line(struct json *json)
{
    put_char(json->out, '\n');
    put_repeated(json->out, ' ', 2 * json->depth);
}

void json_key(struct json *json, const char *key)
{
    put_text(json->out, json->has_items ? "," : "");
    if (json->depth != 0 && json->depth <= LINE_DEPTH) {
        break_line(json);
    } else if (json->has_items) {
        put_char(json->out, ' ');
    }
    if (key != NULL) {
        put_json_text(json->out, key);
        put_text(json->out, ": ");
    }
    json->has_items = true;
}

void json_open(struct json *json, const char *key, char bracket)
{
    json_key(json, key);
    put_char(json->out, bracket);
    json->depth++;
    json->has_items = false;
}

void json_close(struct json *json, char bracket)
{
    if (json->depth-- <= LINE_DEPTH && json->has_items) {
        break_line(json);
    }
    put_char(json->out, bracket);
    put_text(json->out, json->depth == 0 ? "\n" : "");
    json->has_items = true;
}

void json_number(struct json *json, const char *key, uint64_t value)
{
    json_key(json, key);
    put_decimal(json->out, value);
}

void json_text(struct json *json, const char *key, const char *text)
{
    json_key(json, key);
    if (text != NULL) {
        put_json_text(json->out, text);
    } else {
        put_text(json->out, "null");
    }
}

void json_known(struct json *json, const char *key, uint64_t value, bool known)
{
    if (known) {
        json_number(json, key, value);
    } else {
        json_text(json, key, NULL);
    }
}

void json_bool(struct json *json, const char *key, bool value)
{
    json_key(json, key);
    put_text(json->out, value ? "true" : "false");
}

void json_thread(struct json *json, const struct thread *thread)
{
    json_number(json, "tid", thread->id);
    json_text(json, "comm", thread->name);
}

static void json_holders(struct json *json, const struct tally *tally, bool with_waits)
{
    json_open(json, "holders", '[');
    ARRAY_FOR (holder, tally->holders.list) {
        json_open(json, NULL, '{');
        json_thread(json, (*holder)->thread);
        if (with_waits) {
            json_number(json, "kept_waiting_ns", (*holder)->kept_waiting);
        }
        if ((*holder)->count != 0) {
            json_number(json, "holds", (*holder)->count);
            json_number(json, "held_ns", (*holder)->held);
            json_number(json, "longest_ns", (*holder)->longest);
        }
        json_close(json, '}');
    }
    json_close(json, ']');
}

void json_tallies(struct json *json, const struct profile *profile, enum span_kind kind)
{
    static const char *const keys[SPAN_KINDS] = {
        [KIND_SPAN] = "spans",       [KIND_STAGE] = "stages",    [KIND_INTERRUPT] = "interrupts",
        [KIND_SYSCALL] = "syscalls", [KIND_LOCK] = "lock_waits", [KIND_CALL] = "functions",
        [KIND_HOLD] = "lock_holds",  [KIND_TIMER] = "timers",    [KIND_REQUEST] = "requests"};

    json_open(json, keys[kind], '[');
    ARRAY_FOR (item, profile->spans[kind].list) {
        const struct tally *const tally = *item;

        json_open(json, NULL, '{');
        json_text(json, "name", tally->name);
        json_number(json, "calls", tally->calls);
        json_number(json, "total_ns", tally->time.total);
        json_number(json, "self_ns", tally->time.self);
        json_number(json, "longest_ns", tally->time.longest);
        json_number(json, "cut", tally->cut);
        if (kind == KIND_CALL) {
            json_number(json, "off_cpu_ns", tally->off_cpu.total);
        } else if (kind == KIND_LOCK || kind == KIND_HOLD) {
            json_holders(json, tally, kind == KIND_LOCK);
        }
        json_close(json, '}');
    }
    json_close(json, ']');
}

void json_samples(struct json *json, const struct profile *profile)
{
    if (profile->sample_count + profile->idle_samples == 0) {
        return;
    }
    json_number(json, "sample_count", profile->sample_count);
    json_number(json, "idle_samples", profile->idle_samples);
    json_open(json, "samples", '[');
    ARRAY_FOR (tally, profile->sampled.list) {
        json_open(json, NULL, '{');
        json_text(json, "name", (*tally)->name);
        json_number(json, "self", (*tally)->time.self);
        json_number(json, "total", (*tally)->time.total);
        json_close(json, '}');
    }
    json_close(json, ']');
}
