/* `boot -- QEMU ARGS`: a guest that knows nothing of us, in the user's own QEMU. */
#ifndef KTRACE_CTL_USER_QEMU_H
#define KTRACE_CTL_USER_QEMU_H

#include "common/target/capture.h"
#include "options.h"

/* Runs it to its end, and captures its trace. Returns false, after saying why, if it ended badly.
 */
bool run_user_qemu(const struct options *options, struct capture *capture);

#endif
