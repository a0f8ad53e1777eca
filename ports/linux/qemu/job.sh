# shellcheck shell=dash
# Runs program.ko in the guest, and ends with its status.
set -e
insmod /bomp.ko "$(cat parameters)"
insmod program.ko <launch
status=$(cat /sys/module/launcher/parameters/status)
# A program that called exit cannot be unloaded.
if [ "$(cat /sys/module/launcher/refcnt)" = 0 ]; then
    rmmod launcher bomp
fi
exit "$status"
