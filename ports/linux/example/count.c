/* Counts primes as it is loaded, on every processor.
 * SPDX-License-Identifier: MIT OR Apache-2.0 */
#include <linux/module.h>
#include <omp.h>

static int limit = 100000;
module_param(limit, int, 0);

static int __init count_primes(void) {
    int primes = 0, threads = 0;
#pragma omp parallel
    {
#pragma omp for schedule(dynamic, 50) reduction(+ : primes) nowait
        for (int n = 2; n < limit; n++) {
            int divisor = 2;
            while (divisor <= n / divisor && n % divisor)
                divisor++;
            primes += divisor > n / divisor;
        }
#pragma omp critical(tally)
        threads++;
    }
    pr_info("%d primes below %d, on %d threads\n", primes, limit, threads);
    return 0;
}

static void __exit stop(void) {}

module_init(count_primes);
module_exit(stop);
MODULE_DESCRIPTION("An example of OpenMP in a module");
MODULE_LICENSE("Dual MIT/GPL");
