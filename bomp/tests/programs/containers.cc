// The allocator templates of omp.h in the standard containers, and locks with hints.
#include <cassert>
#include <cstdint>
#include <list>
#include <map>
#include <vector>

// As a C library's header would include it.
extern "C" {
#include <omp.h>
}

struct alignas(256) Wide {
    int value;
};

template <template <typename> class Allocator> static void fill_containers() {
    std::vector<Wide, Allocator<Wide>> vector(100, Wide{3});
    assert(reinterpret_cast<std::uintptr_t>(vector.data()) % 256 == 0 && vector[99].value == 3);
    std::list<int, Allocator<int>> list(10, 4), other(list);
    list.splice(list.end(), other);
    std::map<int, int, std::less<int>, Allocator<std::pair<const int, int>>> map{{1, 2}};
    assert(list.size() == 20 && map.at(1) == 2 && Allocator<int>() == Allocator<char>());
}

template <typename Error> static bool throws(std::size_t count) {
    try {
        omp::allocator::default_mem<long>().allocate(count);
    } catch (const Error &) {
        return true;
    }
    return false;
}

int main() {
    fill_containers<omp::allocator::null_allocator>();
    fill_containers<omp::allocator::thread_mem>();
    fill_containers<ompx::allocator::gnu_pinned_mem>();
    fill_containers<ompx::allocator::gnu_managed_mem>();
    assert(omp::allocator::const_mem<int>() != omp::allocator::high_bw_mem<int>());
    assert(throws<std::bad_array_new_length>(SIZE_MAX / 2) &&
           throws<std::bad_alloc>(SIZE_MAX / 32));

    omp_lock_t lock;
    omp_nest_lock_t nest;
    omp_init_lock_with_hint(&lock, omp_sync_hint_speculative);
    omp_init_nest_lock_with_hint(&nest, omp_sync_hint_none);
    assert(omp_test_lock(&lock) && !omp_test_lock(&lock));
    assert(omp_test_nest_lock(&nest) == 1 && omp_test_nest_lock(&nest) == 2);
}
