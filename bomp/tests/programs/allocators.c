/* Pinned memory, reallocation and the default allocator. The argument names the case. */
#define _GNU_SOURCE
#include <assert.h>
#include <linux/capability.h>
#include <omp.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static long locked_bytes(void) {
    long kib = -1;
    char line[200];
    FILE *status = fopen("/proc/self/status", "r");
    while (fgets(line, sizeof line, status) && sscanf(line, "VmLck: %ld", &kib) != 1) {
    }
    fclose(status);
    assert(kib >= 0);
    return kib << 10;
}

static omp_allocator_handle_t pinned(omp_alloctrait_value_t fallback) {
    omp_alloctrait_t traits[] = {{omp_atk_pinned, omp_atv_true}, {omp_atk_fallback, fallback}};
    omp_allocator_handle_t allocator = omp_init_allocator(omp_default_mem_space, 2, traits);
    assert(allocator != omp_null_allocator);
    return allocator;
}

static void large_blocks_are_locked_until_freed(void) {
    omp_allocator_handle_t allocators[] = {pinned(omp_atv_null_fb), ompx_gnu_pinned_mem_alloc};
    for (int i = 0; i < 2; i++) {
        char *block = omp_aligned_alloc(1 << 17, 100000, allocators[i]);
        assert(block && (uintptr_t)block % (1 << 17) == 0 && locked_bytes() >= 100000);
        memset(block, 7, 100000);
        block = omp_realloc(block, 300000, omp_null_allocator, omp_null_allocator);
        assert(block[99999] == 7 && locked_bytes() >= 300000);
        omp_free(block, omp_null_allocator);
        assert(locked_bytes() == 0);
    }
}

static void small_blocks_share_pages(void) {
#pragma omp parallel num_threads(4)
    for (int round = 0; round < 50; round++) {
        unsigned char *blocks[200], mark = (unsigned char)omp_get_thread_num();
        for (int i = 0; i < 200; i++) {
            blocks[i] = omp_aligned_alloc(1 << i % 8, 1 + i, ompx_gnu_pinned_mem_alloc);
            assert(blocks[i] && (uintptr_t)blocks[i] % (1 << i % 8) == 0);
            memset(blocks[i], mark + i, 1 + i);
        }
        for (int i = 0; i < 200; i++) {
            assert(blocks[i][0] == mark + i && blocks[i][i] == mark + i);
            omp_free(blocks[i], ompx_gnu_pinned_mem_alloc);
        }
    }
    assert(locked_bytes() > 0 && locked_bytes() <= 512 << 10);
    /* A child inherits the free blocks, but no locks. */
    int status;
    if (fork() == 0)
        _exit(!omp_alloc(8, ompx_gnu_pinned_mem_alloc) || locked_bytes() == 0);
    assert(wait(&status) > 0 && status == 0);
}

static void the_limit_leads_to_the_fallback(void) {
    /* With its capabilities, root would have no limit. */
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct none[2] = {{0}};
    assert(syscall(SYS_capset, &header, none) == 0);
    assert(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){0, 0}) == 0);
    for (size_t size = 10; size <= 100000; size *= 100) {
        assert(!omp_alloc(size, pinned(omp_atv_null_fb)));
        assert(!omp_alloc(size, ompx_gnu_pinned_mem_alloc));
        void *block = omp_alloc(size, pinned(omp_atv_default_mem_fb));
        assert(block && !omp_realloc(block, size, ompx_gnu_pinned_mem_alloc, omp_null_allocator));
        assert(omp_realloc(block, size, pinned(omp_atv_default_mem_fb), 0) == block);
        omp_free(block, omp_null_allocator);
    }
    assert(locked_bytes() == 0);
}

/* For alignment=1024,pool_size=10000,fallback=null_fb,pinned=true. */
static void the_setting_has_traits(void) {
#pragma omp parallel num_threads(3)
    {
        void *block = omp_alloc(10, omp_null_allocator);
        assert(block && (uintptr_t)block % 1024 == 0 && locked_bytes() > 0);
        omp_free(block, omp_null_allocator);
    }
    assert(!omp_alloc(10001, omp_null_allocator));
    omp_destroy_allocator(omp_get_default_allocator());
}

int main(int argc, char **argv) {
    assert(argc == 2);
    if (strcmp(argv[1], "large") == 0)
        large_blocks_are_locked_until_freed();
    else if (strcmp(argv[1], "small") == 0)
        small_blocks_share_pages();
    else if (strcmp(argv[1], "limit") == 0)
        the_limit_leads_to_the_fallback();
    else
        the_setting_has_traits();
}
