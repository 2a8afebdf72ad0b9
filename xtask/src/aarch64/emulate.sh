#!/bin/sh
# Runs a command, in new user and mount namespaces, so that aarch64 programs start under QEMU. The machine's own
# settings stay as they are, which needs Linux 6.7.
set -eu
mount -t binfmt_misc none /proc/sys/fs/binfmt_misc
cat /usr/lib/binfmt.d/qemu-aarch64.conf >/proc/sys/fs/binfmt_misc/register
# QEMU keeps a record for each page, and the isolated device maps as much as this limit allows.
# shellcheck disable=SC3045 # dash has it too.
ulimit -v 12000000
exec "$@"
