#include "recorder.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/user_input.h"
#include "common/base/waiting.h"
#include "common/target/control.h"
#include "setup.h"

#define RECONNECT_MS 200
#define HUNG_AFTER_MS 10000
#define PROBE_TIMEOUT_MS 1000

static void take_line(void *context, const struct live_line *line)
{
    struct recorder *recorder = context;
    struct log *log = &recorder->log;

    if (log_is_full(log, line->size)) {
        log_rotate(log);
    }
    put_bytes(&log->pending, line->text, line->size);
    if (log_has_batch(log)) {
        log_flush(log);
    }
    recorder->lost += line->lost ? line->events : 0;
}

static struct chunk_sink pass_sink(struct recorder *recorder)
{
    return recorder->is_native ? native_log_sink(&recorder->native)
                               : sink_to_live_text(recorder->live);
}

static void finish_pass(struct recorder *recorder)
{
    write_live_text(recorder->live);
    log_flush(&recorder->log);
}

/* The target frees a pass only once it is all in the log, so killing fdrd loses nothing. */
static bool drain(struct recorder *recorder, uint32_t flags)
{
    /* The log may have taken the last pass only now, after a pause. */
    bool well = fetch_release(&recorder->fetch) >= 0 && fetch_pass(&recorder->fetch, flags) >= 0;

    finish_pass(recorder);
    if (well && recorder->log.pending.size == 0 && !recorder->native.cramped) {
        well = fetch_release(&recorder->fetch) >= 0;
    }
    return well;
}

static void forget_boot(struct recorder *recorder)
{
    recorder->lost += recorder->native.lost;
    native_log_reset(&recorder->native);
    if (recorder->live != NULL) {
        live_text_destroy(recorder->live);
        recorder->live = NULL;
    }
    fetch_end(&recorder->fetch);
}

static void detach(struct recorder *recorder)
{
    target_close(&recorder->target);
    recorder->state = RECORDER_DETACHED;
}

/* An instance with no log is left for others to harvest, so it is not claimed. */
static bool attach(struct recorder *recorder)
{
    const struct instance_config *config = recorder->config;
    struct target *target = &recorder->target;

    if (!target_connect(target, recorder->target_path, HUNG_AFTER_MS) ||
        target_request(target, KTRACE_FRAME_QUERY, KTRACE_QUERY_TRACERS, NULL) < 0) {
        if (!recorder->said_waiting) {
            report("%s: waiting: %s", config->name, target->reply);
        }
        recorder->said_waiting = true;
        detach(recorder);
        return true;
    }
    if ((config->saveto != NULL && !target_claim(target, config->name, "")) ||
        !setup_instance(target, config, 0)) {
        const bool target_died = target->fault != 0;
        detach(recorder);
        return target_died;
    }
    forget_boot(recorder);
    recorder->live = live_text_create(take_line, recorder);
    recorder->fetch =
        (struct fetch){.target = target, .instance = config->name, .sink = pass_sink(recorder)};
    recorder->state = RECORDER_RECORDING;
    recorder->said_waiting = false;
    /* The target sends notices only about rings that have been drained before. */
    if (config->saveto != NULL && log_ready(&recorder->log)) {
        drain(recorder, PASS_STREAMING);
    }
    report("%s: recording%s%s", config->name, config->saveto != NULL ? " to " : "",
           config->saveto != NULL ? config->saveto : "");
    return true;
}

/* Says in a text log why the events stop. A native log has the panic in its metadata. */
static void log_cause(struct recorder *recorder, const char *cause)
{
    struct buffer line = {0};

    put_text(&line, "# ");
    put_printable(&line, cause, strcspn(cause, ";"));
    put_char(&line, '\n');
    if (recorder->config->saveto != NULL && !recorder->is_native) {
        take_line(recorder, &(struct live_line){.text = line.data, .size = line.size});
        log_flush(&recorder->log);
    }
    buffer_free(&line);
}

/* The last events are the ones that matter, so they are saved even below minfree. */
static void salvage(struct recorder *recorder)
{
    struct target *target = &recorder->target;
    const char *name = recorder->config->name;
    char *const cause = copy_text(target->fault_text);

    report("%s: %s", name, cause);
    const bool saved = recorder->config->saveto != NULL && fetch_salvage(&recorder->fetch);
    finish_pass(recorder);
    log_cause(recorder, cause);
    free(cause);
    if (!saved && recorder->config->saveto != NULL) {
        log_cause(recorder, "the log is incomplete: an unknown number of events is lost here");
        recorder->incomplete = true;
    }
    if (saved) {
        report("%s: saved what the target left", name);
    }
    recorder->state = RECORDER_SALVAGED;
    if (target->fault != HOST_ERR_HALTED && target->fault != HOST_ERR_SILENT) {
        detach(recorder);
    }
}

static void await_return(struct recorder *recorder)
{
    struct target *target = &recorder->target;

    if (target->closing || target->fault == HOST_ERR_REBOOTED || target->fault == HOST_ERR_CLOSED) {
        detach(recorder);
    } else if (target->fault == HOST_ERR_SILENT) {
        target->fault = 0;
        target->timeout_ms = PROBE_TIMEOUT_MS;
        const bool revived =
            target_request(target, KTRACE_FRAME_QUERY, KTRACE_QUERY_TRACERS, NULL) >= 0;
        target->timeout_ms = HUNG_AFTER_MS;
        if (revived) {
            report("%s: the target answers again", recorder->config->name);
            recorder->state = RECORDER_RECORDING;
        }
    }
}

/* An instance that cannot be saved goes on recording, for whoever comes next. */
static bool drain_and_remove(struct recorder *recorder)
{
    const struct instance_config *config = recorder->config;
    struct target *target = &recorder->target;

    if (config->saveto != NULL && !log_ready(&recorder->log)) {
        return report("%s: not saved, as the log is paused; the instance stays on the target",
                      config->name);
    }
    return target_change(target, config->name, "tracing_on=0") &&
           (config->saveto == NULL || drain(recorder, KTRACE_READ_CONSUME) ||
            target_report(target)) &&
           (recorder->log.pending.size == 0 ||
            report("%s: not all saved; the instance stays on the target", config->name)) &&
           target_change(target, config->name, "remove");
}

static void record(struct recorder *recorder)
{
    struct target *target = &recorder->target;

    if (target->fault == 0 && target->closing) {
        report("%s: the target is powering off", recorder->config->name);
        const bool saved = drain_and_remove(recorder);
        if (target->fault == 0) {
            recorder->incomplete |= !saved;
            detach(recorder);
            return;
        }
    }
    if (target->fault == 0 && recorder->config->saveto != NULL && log_ready(&recorder->log) &&
        !drain(recorder, PASS_STREAMING) && target->fault == 0) {
        report("%s: %s", recorder->config->name, target->reply); /* someone removed it */
        detach(recorder);
    } else if (target->fault != 0) {
        salvage(recorder);
    }
}

bool recorder_turn(struct recorder *recorder)
{
    struct target *target = &recorder->target;
    bool well = true;

    if (recorder->state != RECORDER_DETACHED) {
        target_take_notices(target);
    }
    const bool news = recorder->state != RECORDER_DETACHED &&
                      (target->activity || target->fault == HOST_ERR_CLOSED);
    if (!news && now_ms() < recorder->next_turn) {
        return true;
    }
    target->activity = false;
    if (recorder->state == RECORDER_RECORDING) {
        record(recorder);
    } else if (recorder->state == RECORDER_SALVAGED) {
        await_return(recorder);
    } else {
        well = attach(recorder);
    }
    if (recorder->log.pending.size > 0) {
        log_ready(&recorder->log);
    }
    recorder->next_turn =
        now_ms() + (recorder->state == RECORDER_DETACHED ? RECONNECT_MS : target_poll_ms(target));
    return well &&
           (!recorder->native.cramped ||
            report("%s: a file of %" PRIu64 " bytes has no room for events beside the target's "
                   "metadata; give saveto a larger size. The instance stays on the target",
                   recorder->config->saveto, recorder->config->max_size));
}

bool recorder_open(struct recorder *recorder, const struct instance_config *config,
                   const char *target_path, const char *logrotate_folder)
{
    *recorder = (struct recorder){
        .config = config, .target_path = target_path, .target.connection.fd = -1, .log.fd = -1};
    recorder->native.log = &recorder->log;
    if (config->saveto == NULL) {
        return true;
    }
    recorder->is_native = fnmatch("*.ktrace", config->saveto, FNM_CASEFOLD) == 0;
    return log_open(&recorder->log, config, logrotate_folder);
}

bool recorder_close(struct recorder *recorder)
{
    bool whole = true;

    if (recorder->state == RECORDER_RECORDING && !recorder->native.cramped) {
        target_take_notices(&recorder->target);
        whole = recorder->target.fault != 0 || drain_and_remove(recorder);
        if (recorder->target.fault != 0) {
            salvage(recorder);
        }
    }
    if (!log_flush(&recorder->log)) {
        whole = report("%s: %zu bytes could not be written", recorder->config->saveto,
                       recorder->log.pending.size);
    }
    forget_boot(recorder);
    if (recorder->lost > 0) {
        report("%s: %" PRIu64 " events were lost, each marked in the log", recorder->config->name,
               recorder->lost);
    }
    detach(recorder);
    log_close(&recorder->log);
    return whole && !recorder->incomplete;
}
