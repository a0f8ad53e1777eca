#!/bin/sh
# in-cgroup.sh MICROSECONDS COMMAND...
# Runs a command in a new control group, with that much processor time in each 100 ms and 256 MiB of
# memory, and removes the group afterwards. It needs root, or sudo with no password.
set -eu
[ "$(id -u)" = 0 ] || exec sudo -n sh "$0" "$@"
quota=$1
shift
top=/sys/fs/cgroup
if [ -e $top/cgroup.controllers ]; then
    groups=$top/keel-test-$$
    mkdir "$groups"
    trap 'rmdir $groups' EXIT
    echo "$quota 100000" >"$groups/cpu.max"
    echo 256M >"$groups/memory.max"
else
    below_own() {
        own=$(sed -n -E "s/^[0-9]+:([^:]*,)?$1(,[^:]*)?://p" /proc/self/cgroup)
        echo "$top/$1$own/keel-test-$$"
    }
    # Two of these may be one directory.
    groups=$(realpath -m "$(below_own cpu)" "$(below_own cpuacct)" "$(below_own memory)" | sort -u)
    trap 'rmdir $groups' EXIT
    for group in $groups; do mkdir "$group"; done
    echo "$quota" >"$(below_own cpu)/cpu.cfs_quota_us"
    echo 256M >"$(below_own memory)/memory.limit_in_bytes"
fi
trap 'exit 1' HUP INT TERM
TEST_GROUPS=$groups sh -c 'for group in $TEST_GROUPS; do echo $$ >"$group/cgroup.procs"; done; exec "$@"' sh "$@"
