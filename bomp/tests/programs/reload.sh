# shellcheck shell=dash
# In a Linux guest that tracks its allocations: loads the port and the example, and unloads them, as
# many times as the file `times` says. It prints what is left each time that that should be nothing.
set -e
mount -t debugfs none /sys/kernel/debug

workers() { grep -lx omp-worker /proc/[0-9]*/comm 2>/dev/null | cut -d/ -f3; }

# Memory that a module's code allocated. Once that is unloaded, its addresses have no names.
blocks() {
    cat /sys/kernel/debug/slab/kmalloc-*/alloc_traces | grep -cE '\[bomp\]|0xffffffffc' || true
}

# The workers have the priority of the process that began their region, and go when it has gone.
insmod /bomp.ko
echo "while loaded: $(blocks | sed 's/^[1-9].*/some/') blocks"
./stay &
until grep -q '^primes.*Live' /proc/modules; do
    kill -0 $!
    sleep 0.1
done
for worker in $(workers); do
    echo "nice $(cut -d' ' -f19 "/proc/$worker/stat")"
done
kill $!
for _ in $(seq 60); do
    [ -z "$(workers)" ] && break
    sleep 1
done
echo "after its exit: $(workers | wc -l) threads"
rmmod primes bomp

for _ in $(seq "$(cat times)"); do
    insmod /bomp.ko
    insmod primes.ko limit=1000
    rmmod primes bomp
done
echo "$(dmesg | grep -c '168 primes below 1000, on 4 threads') right answers"
# The kernel frees a task's record only after a grace period.
for _ in $(seq 50); do
    [ "$(blocks)" = 0 ] && break
    sleep 0.2
done
echo "left: $(workers | wc -l) threads, $(blocks) blocks"
