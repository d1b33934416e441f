/* Each command returns the exit status. */
#ifndef KTRACE_CTL_COMMANDS_H
#define KTRACE_CTL_COMMANDS_H

#include "common/base/buffer.h"
#include "common/target/target.h"
#include "options.h"

/* Connects to the command's target, which main() closes. Returns NULL after reporting a failure. */
struct target *open_target(const struct options *options);

enum trace_status command_boot(const struct options *options);
enum trace_status command_bootconfig(const struct options *options);
enum trace_status command_start(const struct options *options);
enum trace_status command_stop(const struct options *options);
enum trace_status command_record(const struct options *options);
enum trace_status command_read(const struct options *options);
enum trace_status command_recover(const struct options *options);
enum trace_status command_pipe(const struct options *options);
enum trace_status command_listen(const struct options *options);
enum trace_status command_rewind(const struct options *options);
enum trace_status command_status(const struct options *options);
enum trace_status command_list(const struct options *options);
enum trace_status command_set(const struct options *options);
enum trace_status command_run(const struct options *options);
enum trace_status command_poweroff(const struct options *options);

/* Checks the bootconfig file and adds it to an initrd that has none. Errors are reported. */
bool attach_bootconfig(const char *path, struct buffer *initrd);

/* Adds the place of its key, if the attached bootconfig has that. */
void report_guest_warning(const char *warning);

#endif
