#include <fcntl.h>

#include "commands.h"
#include "common/base/user_input.h"
#include "common/base/waiting.h"
#include "common/target/capture.h"
#include "guest.h"
#include "listener.h"
#include "server.h"
#include "user_qemu.h"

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
        whole =
            fetch_once(&target, NULL, was_reset ? KTRACE_READ_PREVIOUS : 0, capture_sink(capture));
        if (was_reset) {
            capture_describe(capture, "hang", "the guest was reset");
        }
    } else {
        target_report(&target);
    }
    target_close(&target);
    return whole;
}

static bool read_from_memory(struct guest *guest, struct capture *capture, int64_t timeout_ms)
{
    guest_pump(guest);
    const bool powered_off = guest->state == GUEST_OFF && guest->panic[0] == '\0';
    if (!powered_off) {
        guest_report(guest, timeout_ms);
    }
    capture_restart(capture);
    const bool found =
        guest->state != GUEST_GONE && qemu_read_trace(&guest->qemu, 0, capture_sink(capture));
    if (!powered_off && guest->panic[0] == '\0') {
        capture_describe(capture, "hang",
                         interrupted() ? "the boot was interrupted" : "the boot timed out");
    }
    return found && powered_off && !guest->program_failed;
}

static bool run_own_kernel(const struct options *options, struct buffer *initrd,
                           struct capture *capture)
{
    static struct guest guest;
    bool well = true;

    if (!guest_start(&guest, options, initrd)) {
        return false;
    }
    guest_await_boot(&guest, now_ms() + options->timeout_ms);
    if (guest.state != GUEST_READY || !read_over_link(&guest, capture, &well)) {
        well = read_from_memory(&guest, capture, options->timeout_ms);
    }
    guest_end(&guest);
    return well;
}

static enum trace_status boot_to_file(const struct options *options, struct buffer *initrd)
{
    struct capture capture;
    const enum trace_status opened = capture_open(&capture, options->output, "ktrace");

    if (opened != TRACE_DONE) {
        return opened;
    }
    capture.deterministic = options->deterministic;
    capture.only_copy = capture.even_if_empty = true;
    return capture_finish(&capture, options->operands.count > 0
                                        ? run_user_qemu(options, &capture)
                                        : run_own_kernel(options, initrd, &capture));
}

static enum trace_status boot_to_serve(const struct options *options, struct buffer *initrd)
{
    static struct guest guest;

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
    if (!machine_exists(options->arch)) {
        return usage_error("--arch takes x86_64 or arm64, not '%s'", options->arch);
    }
    if (options->operands.count > 0 && !options->has_command) {
        return usage_error("boot does not take '%s'; a QEMU command goes after --",
                           options->operands.items[0]);
    }
    if (options->operands.count > 0 && options->own_kernel_flag != NULL) {
        return usage_error("--%s is for ktrace's own kernel; after -- the QEMU command says it all",
                           options->own_kernel_flag);
    }
    if (options->operands.count == 0 && options->until != NULL) {
        return usage_error("--until needs a QEMU command after --");
    }
    catch_interrupts(0);
    if (build_initrd(options, &initrd)) {
        status = (options->output != NULL ? boot_to_file : boot_to_serve)(options, &initrd);
    }
    buffer_free(&initrd);
    return status;
}
