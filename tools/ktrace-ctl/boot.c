#include <fcntl.h>

#include "commands.h"
#include "common/base/user_input.h"
#include "common/base/waiting.h"
#include "common/target/capture.h"
#include "guest.h"
#include "listener.h"
#include "server.h"

/* The programs come with the boot, so that no timing of the host's gets into the trace. */
static bool build_initrd(const struct options *options, struct buffer *initrd)
{
    if (options->runs.count > 0 || options->output != NULL) {
        put_format(initrd, "#ktrace-init\n");
    }
    for (size_t i = 0; i < options->runs.count; i++) {
        put_format(initrd, "run=%s\n", options->runs.items[i]);
    }
    if (options->output != NULL) {
        put_format(initrd, "freeze\n");
    }
    return options->bootconfig == NULL || attach_bootconfig(options->bootconfig, initrd);
}

/* `well` is cleared if the trace is that of a failure. */
static bool read_over_link(struct guest *guest, struct capture *capture, bool *well)
{
    struct target target;

    target_attach(&target, fcntl(guest->link.fd, F_DUPFD_CLOEXEC, 0), TARGET_TIMEOUT_MS);
    bool whole = target_hello(&target);
    if (whole) {
        const bool was_reset = target.facts.boot_id > 1;
        if (was_reset) {
            *well = report("the guest was reset; this is the trace that it left before");
            guest_show_last_lines(guest);
        } else if (target.facts.failed > 0) {
            *well = report("%u of the programs failed", target.facts.failed);
        }
        whole = target_read_pass(&target, NULL, was_reset ? KTRACE_READ_PREVIOUS : 0,
                                 capture_sink(capture)) >= 0;
    }
    if (!whole) {
        target_report(&target);
    }
    target_close(&target);
    return whole;
}

static bool read_from_memory(struct guest *guest, struct capture *capture, int64_t timeout_ms)
{
    guest_pump(guest);
    guest_report(guest, timeout_ms);
    if (guest->state == GUEST_GONE) {
        return false;
    }
    report("taking the trace from the guest's memory");
    capture_restart(capture);
    return qmp_dump_memory(&guest->qmp, fileno(capture->spool));
}

static enum trace_status boot_to_file(const struct options *options, struct buffer *initrd)
{
    static struct guest guest;
    struct capture capture;
    bool well = true;
    bool captured = false;

    const enum trace_status opened = capture_open(&capture, options->output, "ktrace");
    if (opened != TRACE_DONE) {
        return opened;
    }
    capture.deterministic = options->deterministic;
    if (guest_start(&guest, options, initrd)) {
        guest_await_boot(&guest, now_ms() + options->timeout_ms);
        captured = guest.state == GUEST_READY && read_over_link(&guest, &capture, &well);
        if (!captured) {
            well = false;
            captured = read_from_memory(&guest, &capture, options->timeout_ms);
        }
        guest_end(&guest);
    }
    if (!captured) {
        capture_discard(&capture);
        return TRACE_FAILED;
    }
    const enum trace_status written = capture_write(&capture);
    return well ? written : TRACE_FAILED;
}

static enum trace_status boot_to_serve(const struct options *options, struct buffer *initrd)
{
    static struct guest guest;

    catch_interrupts(0);
    if (!listener_check(options->serve) || !guest_start(&guest, options, initrd)) {
        return TRACE_FAILED;
    }
    guest_await_boot(&guest, now_ms() + options->timeout_ms);
    if (guest.state == GUEST_READY) {
        return status_of(serve(&guest, options));
    }
    if (!interrupted()) {
        guest_report(&guest, options->timeout_ms);
    }
    guest_end(&guest);
    return TRACE_FAILED;
}

enum trace_status command_boot(const struct options *options)
{
    struct buffer initrd = {0};
    enum trace_status status = TRACE_FAILED;

    if ((options->output == NULL) == (options->serve == NULL)) {
        return usage_error("boot needs either -o FILE or --serve SOCKET");
    }
    if (!qemu_knows_arch(options->arch)) {
        return usage_error("--arch takes x86_64 or arm64, not '%s'", options->arch);
    }
    if (build_initrd(options, &initrd)) {
        status = (options->output != NULL ? boot_to_file : boot_to_serve)(options, &initrd);
    }
    buffer_free(&initrd);
    return status;
}
