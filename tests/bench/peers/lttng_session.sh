#!/bin/sh
# Usage: unshare -rmn lttng_session.sh COMMAND...
# Runs the command while LTTng records bench:pair into ./lttng-trace. The private /run and /dev/shm
# keep it apart from any session daemon of this machine.
set -eu

mount -t tmpfs none /run
mount -t tmpfs none /dev/shm
export LTTNG_HOME="$PWD" LTTNG_UST_REGISTER_TIMEOUT=-1
ready=
trap 'ready=1' USR1
lttng-sessiond --no-kernel --group=root --quiet --sig-parent &
daemon=$!
trap 'kill "$daemon"; wait' EXIT
until [ -n "$ready" ]; do
    kill -0 "$daemon"
    sleep 0.1
done
{
    lttng --no-sessiond create bench --output="$PWD/lttng-trace"
    lttng --no-sessiond enable-channel --userspace roomy --subbuf-size=8M --num-subbuf=4
    lttng --no-sessiond enable-event --userspace --channel=roomy bench:pair
    lttng --no-sessiond start
} >&2
"$@"
lttng --no-sessiond destroy >&2
