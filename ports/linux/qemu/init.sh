#!/bin/busybox sh
# shellcheck shell=dash
# The guest's first process. A job comes on the second serial port, as an archive in base64 with a
# dot after it. The answer is the status of its job.sh, and the number of modules that are left.
/bin/busybox --install -s /bin
mkdir -p /dev /proc /sys
mount -t devtmpfs none /dev
mount -t proc none /proc
mount -t sysfs none /sys
# The last three are a job's output and its timeline. Held open, they keep their modes.
exec </dev/ttyS1 >/dev/ttyS1 3<>/dev/ttyS2 4<>/dev/ttyS3 5<>/dev/ttyS4

# It also waits until all output has been sent.
set_modes() {
    stty raw -echo clocal <&3
    stty raw -echo clocal <&4
    stty raw -echo clocal <&5
}

stty raw -echo clocal
set_modes
# The first module to be loaded taints the kernel, with a warning that is no job's.
insmod /bomp.ko && rmmod bomp
dmesg -n 5
echo ready
while rm -rf /job && mkdir /job && cd /job; do
    awk '/^[.]/ { exit } { print }' | base64 -d | tar -xz
    sh job.sh </dev/null >&3 2>&4
    status=$?
    set_modes
    echo "$status $(wc -l </proc/modules)"
done
