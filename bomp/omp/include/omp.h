/* The OpenMP interface for C and C++, with the types and values that GCC and Clang expect.
 * SPDX-License-Identifier: MIT OR Apache-2.0 */
#ifndef BOMP_OMP_H
#define BOMP_OMP_H

#if defined(__cplusplus) && __cplusplus >= 201103L
#define BOMP_HANDLE : __UINTPTR_TYPE__
#define BOMP_NOTHROW noexcept
#else
#define BOMP_HANDLE
#define BOMP_NOTHROW __attribute__((__nothrow__))
#endif

#ifdef __cplusplus
#define BOMP_DEFAULT(value) = value
extern "C" {
#else
#define BOMP_DEFAULT(value)
#endif

typedef __INTPTR_TYPE__ omp_intptr_t;
typedef __UINTPTR_TYPE__ omp_uintptr_t;

typedef struct {
    unsigned opaque;
} omp_lock_t;
typedef struct {
    unsigned opaque[2];
    void *owner;
} omp_nest_lock_t;
#ifdef __clang__
typedef void *omp_depend_t;
#else
typedef struct omp_depend_t {
    void *opaque[2];
} omp_depend_t;
#endif

/* GCC knows some of these enumerations by their tags. Their largest values fix their sizes. */
__extension__ typedef enum omp_sched_t {
    omp_sched_static = 1,
    omp_sched_dynamic,
    omp_sched_guided,
    omp_sched_auto,
    omp_sched_monotonic = 0x80000000u
} omp_sched_t;

typedef enum omp_proc_bind_t {
    omp_proc_bind_false,
    omp_proc_bind_true,
    omp_proc_bind_primary,
    omp_proc_bind_master = omp_proc_bind_primary,
    omp_proc_bind_close,
    omp_proc_bind_spread,
    bomp_proc_bind_limit = __INT_MAX__
} omp_proc_bind_t;

typedef enum omp_sync_hint_t {
    omp_sync_hint_none = 0,
    omp_sync_hint_uncontended = 1,
    omp_sync_hint_contended = 2,
    omp_sync_hint_nonspeculative = 4,
    omp_sync_hint_speculative = 8,
    omp_lock_hint_none = 0,
    omp_lock_hint_uncontended = 1,
    omp_lock_hint_contended = 2,
    omp_lock_hint_nonspeculative = 4,
    omp_lock_hint_speculative = 8
} omp_sync_hint_t;
typedef omp_sync_hint_t omp_lock_hint_t;

typedef enum omp_pause_resource_t {
    omp_pause_soft = 1,
    omp_pause_hard,
    omp_pause_stop_tool
} omp_pause_resource_t;

typedef enum omp_control_tool_t {
    omp_control_tool_start = 1,
    omp_control_tool_pause,
    omp_control_tool_flush,
    omp_control_tool_end
} omp_control_tool_t;

typedef enum omp_control_tool_result_t {
    omp_control_tool_notool = -2,
    omp_control_tool_nocallback,
    omp_control_tool_success,
    omp_control_tool_ignored
} omp_control_tool_result_t;

__extension__ typedef enum omp_memspace_handle_t BOMP_HANDLE {
    omp_default_mem_space,
    omp_large_cap_mem_space,
    omp_const_mem_space,
    omp_high_bw_mem_space,
    omp_low_lat_mem_space,
    ompx_gnu_managed_mem_space = 200,
    bomp_memspace_limit = __UINTPTR_MAX__
} omp_memspace_handle_t;

__extension__ typedef enum omp_allocator_handle_t BOMP_HANDLE {
    omp_null_allocator,
    omp_default_mem_alloc,
    omp_large_cap_mem_alloc,
    omp_const_mem_alloc,
    omp_high_bw_mem_alloc,
    omp_low_lat_mem_alloc,
    omp_cgroup_mem_alloc,
    omp_pteam_mem_alloc,
    omp_thread_mem_alloc,
    ompx_gnu_pinned_mem_alloc = 200,
    ompx_gnu_managed_mem_alloc,
    bomp_allocator_limit = __UINTPTR_MAX__
} omp_allocator_handle_t;

__extension__ typedef enum omp_event_handle_t BOMP_HANDLE {
    bomp_event_limit = __UINTPTR_MAX__
} omp_event_handle_t;

__extension__ typedef enum omp_interop_t BOMP_HANDLE {
    omp_interop_none,
    bomp_interop_limit = __UINTPTR_MAX__
} omp_interop_t;

typedef enum omp_alloctrait_key_t {
    omp_atk_sync_hint = 1,
    omp_atk_alignment,
    omp_atk_access,
    omp_atk_pool_size,
    omp_atk_fallback,
    omp_atk_fb_data,
    omp_atk_pinned,
    omp_atk_partition,
    bomp_atk_limit = __INT_MAX__
} omp_alloctrait_key_t;

__extension__ typedef enum omp_alloctrait_value_t BOMP_HANDLE {
    omp_atv_false,
    omp_atv_true,
    omp_atv_contended = 3,
    omp_atv_uncontended,
    omp_atv_serialized,
    omp_atv_sequential = omp_atv_serialized,
    omp_atv_private,
    omp_atv_all,
    omp_atv_thread,
    omp_atv_pteam,
    omp_atv_cgroup,
    omp_atv_default_mem_fb,
    omp_atv_null_fb,
    omp_atv_abort_fb,
    omp_atv_allocator_fb,
    omp_atv_environment,
    omp_atv_nearest,
    omp_atv_blocked,
    omp_atv_interleaved,
    omp_atv_default = __UINTPTR_MAX__
} omp_alloctrait_value_t;

typedef struct omp_alloctrait_t {
    omp_alloctrait_key_t key;
    omp_uintptr_t value;
} omp_alloctrait_t;

enum { omp_initial_device = -1, omp_invalid_device = -4, omp_default_device = -5 };

typedef enum omp_interop_fr_t {
    omp_ifr_cuda = 1,
    omp_ifr_cuda_driver,
    omp_ifr_opencl,
    omp_ifr_sycl,
    omp_ifr_hip,
    omp_ifr_level_zero,
    omp_ifr_hsa,
    omp_ifr_last = omp_ifr_hsa
} omp_interop_fr_t;

typedef enum omp_interop_property_t {
    omp_ipr_first = -9,
    omp_ipr_targetsync = omp_ipr_first,
    omp_ipr_device_context,
    omp_ipr_device,
    omp_ipr_platform,
    omp_ipr_device_num,
    omp_ipr_vendor_name,
    omp_ipr_vendor,
    omp_ipr_fr_name,
    omp_ipr_fr_id
} omp_interop_property_t;

typedef enum omp_interop_rc_t {
    omp_irc_other = -6,
    omp_irc_type_str,
    omp_irc_type_ptr,
    omp_irc_type_int,
    omp_irc_out_of_range,
    omp_irc_empty,
    omp_irc_success,
    omp_irc_no_value,
    bomp_irc_limit = __INT_MAX__
} omp_interop_rc_t;

/* Threads and teams. */
int omp_get_thread_num(void) BOMP_NOTHROW;
int omp_get_num_threads(void) BOMP_NOTHROW;
int omp_get_max_threads(void) BOMP_NOTHROW;
int omp_get_thread_limit(void) BOMP_NOTHROW;
int omp_get_num_procs(void) BOMP_NOTHROW;
int omp_in_parallel(void) BOMP_NOTHROW;
int omp_get_dynamic(void) BOMP_NOTHROW;
int omp_get_nested(void) BOMP_NOTHROW;
int omp_get_level(void) BOMP_NOTHROW;
int omp_get_active_level(void) BOMP_NOTHROW;
int omp_get_max_active_levels(void) BOMP_NOTHROW;
int omp_get_supported_active_levels(void) BOMP_NOTHROW;
int omp_get_cancellation(void) BOMP_NOTHROW;
int omp_get_team_num(void) BOMP_NOTHROW;
int omp_get_num_teams(void) BOMP_NOTHROW;
int omp_get_max_teams(void) BOMP_NOTHROW;
int omp_get_teams_thread_limit(void) BOMP_NOTHROW;
void omp_set_num_threads(int value) BOMP_NOTHROW;
void omp_set_dynamic(int value) BOMP_NOTHROW;
void omp_set_nested(int value) BOMP_NOTHROW;
void omp_set_max_active_levels(int value) BOMP_NOTHROW;
void omp_set_num_teams(int value) BOMP_NOTHROW;
void omp_set_teams_thread_limit(int value) BOMP_NOTHROW;
int omp_get_ancestor_thread_num(int level) BOMP_NOTHROW;
int omp_get_team_size(int level) BOMP_NOTHROW;
void omp_set_schedule(omp_sched_t kind, int chunk) BOMP_NOTHROW;
void omp_get_schedule(omp_sched_t *kind, int *chunk) BOMP_NOTHROW;
int omp_pause_resource(omp_pause_resource_t kind, int device) BOMP_NOTHROW;
int omp_pause_resource_all(omp_pause_resource_t kind) BOMP_NOTHROW;
int omp_control_tool(int command, int modifier, void *argument) BOMP_NOTHROW;
void omp_display_env(int verbose) BOMP_NOTHROW;

/* Tasks. */
int omp_in_final(void) BOMP_NOTHROW;
int omp_in_explicit_task(void) BOMP_NOTHROW;
int omp_get_max_task_priority(void) BOMP_NOTHROW;
void omp_fulfill_event(omp_event_handle_t event) BOMP_NOTHROW;

/* Locks. */
void omp_init_lock(omp_lock_t *lock) BOMP_NOTHROW;
void omp_destroy_lock(omp_lock_t *lock) BOMP_NOTHROW;
void omp_set_lock(omp_lock_t *lock) BOMP_NOTHROW;
void omp_unset_lock(omp_lock_t *lock) BOMP_NOTHROW;
int omp_test_lock(omp_lock_t *lock) BOMP_NOTHROW;
void omp_init_lock_with_hint(omp_lock_t *lock, omp_sync_hint_t hint) BOMP_NOTHROW;
void omp_init_nest_lock(omp_nest_lock_t *lock) BOMP_NOTHROW;
void omp_destroy_nest_lock(omp_nest_lock_t *lock) BOMP_NOTHROW;
void omp_set_nest_lock(omp_nest_lock_t *lock) BOMP_NOTHROW;
void omp_unset_nest_lock(omp_nest_lock_t *lock) BOMP_NOTHROW;
int omp_test_nest_lock(omp_nest_lock_t *lock) BOMP_NOTHROW;
void omp_init_nest_lock_with_hint(omp_nest_lock_t *lock, omp_sync_hint_t hint) BOMP_NOTHROW;

/* Time. */
double omp_get_wtime(void) BOMP_NOTHROW;
double omp_get_wtick(void) BOMP_NOTHROW;

/* Places. */
omp_proc_bind_t omp_get_proc_bind(void) BOMP_NOTHROW;
int omp_get_num_places(void) BOMP_NOTHROW;
int omp_get_place_num(void) BOMP_NOTHROW;
int omp_get_partition_num_places(void) BOMP_NOTHROW;
int omp_get_place_num_procs(int place) BOMP_NOTHROW;
void omp_get_place_proc_ids(int place, int *ids) BOMP_NOTHROW;
void omp_get_partition_place_nums(int *places) BOMP_NOTHROW;
void omp_set_affinity_format(const char *format) BOMP_NOTHROW;
__SIZE_TYPE__ omp_get_affinity_format(char *buffer, __SIZE_TYPE__ size) BOMP_NOTHROW;
void omp_display_affinity(const char *format) BOMP_NOTHROW;
__SIZE_TYPE__ omp_capture_affinity(char *buffer, __SIZE_TYPE__ size,
                                   const char *format) BOMP_NOTHROW;

/* Allocators. */
omp_allocator_handle_t omp_init_allocator(omp_memspace_handle_t space, int count,
                                          const omp_alloctrait_t traits[]) BOMP_NOTHROW;
void omp_destroy_allocator(omp_allocator_handle_t allocator) BOMP_NOTHROW;
void omp_set_default_allocator(omp_allocator_handle_t allocator) BOMP_NOTHROW;
omp_allocator_handle_t omp_get_default_allocator(void) BOMP_NOTHROW;
void *omp_alloc(__SIZE_TYPE__ size,
                omp_allocator_handle_t allocator BOMP_DEFAULT(omp_null_allocator)) BOMP_NOTHROW;
void *
omp_aligned_alloc(__SIZE_TYPE__ alignment, __SIZE_TYPE__ size,
                  omp_allocator_handle_t allocator BOMP_DEFAULT(omp_null_allocator)) BOMP_NOTHROW;
void *omp_calloc(__SIZE_TYPE__ count, __SIZE_TYPE__ size,
                 omp_allocator_handle_t allocator BOMP_DEFAULT(omp_null_allocator)) BOMP_NOTHROW;
void *
omp_aligned_calloc(__SIZE_TYPE__ alignment, __SIZE_TYPE__ count, __SIZE_TYPE__ size,
                   omp_allocator_handle_t allocator BOMP_DEFAULT(omp_null_allocator)) BOMP_NOTHROW;
void *
omp_realloc(void *memory, __SIZE_TYPE__ size,
            omp_allocator_handle_t allocator BOMP_DEFAULT(omp_null_allocator),
            omp_allocator_handle_t old_allocator BOMP_DEFAULT(omp_null_allocator)) BOMP_NOTHROW;
void omp_free(void *memory,
              omp_allocator_handle_t allocator BOMP_DEFAULT(omp_null_allocator)) BOMP_NOTHROW;

/* Devices, of which the host is the only one. */
int omp_get_num_devices(void) BOMP_NOTHROW;
int omp_get_device_num(void) BOMP_NOTHROW;
int omp_get_initial_device(void) BOMP_NOTHROW;
int omp_get_default_device(void) BOMP_NOTHROW;
int omp_is_initial_device(void) BOMP_NOTHROW;
void omp_set_default_device(int device) BOMP_NOTHROW;
int omp_get_device_from_uid(const char *uid) BOMP_NOTHROW;
const char *omp_get_uid_from_device(int device) BOMP_NOTHROW;
void *omp_target_alloc(__SIZE_TYPE__ size, int device) BOMP_NOTHROW;
void omp_target_free(void *memory, int device) BOMP_NOTHROW;
int omp_target_is_present(const void *memory, int device) BOMP_NOTHROW;
int omp_target_is_accessible(const void *memory, __SIZE_TYPE__ size, int device) BOMP_NOTHROW;
void *omp_get_mapped_ptr(const void *memory, int device) BOMP_NOTHROW;
int omp_target_associate_ptr(const void *memory, const void *on_device, __SIZE_TYPE__ size,
                             __SIZE_TYPE__ offset, int device) BOMP_NOTHROW;
int omp_target_disassociate_ptr(const void *memory, int device) BOMP_NOTHROW;
int omp_target_memcpy(void *to, const void *from, __SIZE_TYPE__ length, __SIZE_TYPE__ to_offset,
                      __SIZE_TYPE__ from_offset, int to_device, int from_device) BOMP_NOTHROW;
int omp_target_memcpy_async(void *to, const void *from, __SIZE_TYPE__ length,
                            __SIZE_TYPE__ to_offset, __SIZE_TYPE__ from_offset, int to_device,
                            int from_device, int count,
                            omp_depend_t *objects BOMP_DEFAULT(0)) BOMP_NOTHROW;
int omp_target_memcpy_rect(void *to, const void *from, __SIZE_TYPE__ element_size, int rank,
                           const __SIZE_TYPE__ *volume, const __SIZE_TYPE__ *to_offsets,
                           const __SIZE_TYPE__ *from_offsets, const __SIZE_TYPE__ *to_dimensions,
                           const __SIZE_TYPE__ *from_dimensions, int to_device,
                           int from_device) BOMP_NOTHROW;
int omp_target_memcpy_rect_async(void *to, const void *from, __SIZE_TYPE__ element_size, int rank,
                                 const __SIZE_TYPE__ *volume, const __SIZE_TYPE__ *to_offsets,
                                 const __SIZE_TYPE__ *from_offsets,
                                 const __SIZE_TYPE__ *to_dimensions,
                                 const __SIZE_TYPE__ *from_dimensions, int to_device,
                                 int from_device, int count,
                                 omp_depend_t *objects BOMP_DEFAULT(0)) BOMP_NOTHROW;
void *omp_target_memset(void *memory, int value, __SIZE_TYPE__ length, int device) BOMP_NOTHROW;
void *omp_target_memset_async(void *memory, int value, __SIZE_TYPE__ length, int device, int count,
                              omp_depend_t *objects BOMP_DEFAULT(0)) BOMP_NOTHROW;

/* Extensions of LLVM's and Intel's runtimes. Only the library for Linux has them. */
#ifdef __clang__
typedef void *kmp_affinity_mask_t;
int kmp_get_blocktime(void) BOMP_NOTHROW;
int kmp_get_library(void) BOMP_NOTHROW;
int kmp_get_stacksize(void) BOMP_NOTHROW;
__SIZE_TYPE__ kmp_get_stacksize_s(void) BOMP_NOTHROW;
void kmp_set_blocktime(int milliseconds) BOMP_NOTHROW;
void kmp_set_library(int mode) BOMP_NOTHROW;
void kmp_set_library_serial(void) BOMP_NOTHROW;
void kmp_set_library_turnaround(void) BOMP_NOTHROW;
void kmp_set_library_throughput(void) BOMP_NOTHROW;
void kmp_set_stacksize(int size) BOMP_NOTHROW;
void kmp_set_stacksize_s(__SIZE_TYPE__ size) BOMP_NOTHROW;
void kmp_set_defaults(const char *settings) BOMP_NOTHROW;
void kmp_set_disp_num_buffers(int count) BOMP_NOTHROW;
void kmp_set_warnings_on(void) BOMP_NOTHROW;
void kmp_set_warnings_off(void) BOMP_NOTHROW;
void *kmp_malloc(__SIZE_TYPE__ size) BOMP_NOTHROW;
void *kmp_aligned_malloc(__SIZE_TYPE__ size, __SIZE_TYPE__ alignment) BOMP_NOTHROW;
void *kmp_calloc(__SIZE_TYPE__ count, __SIZE_TYPE__ size) BOMP_NOTHROW;
void *kmp_realloc(void *memory, __SIZE_TYPE__ size) BOMP_NOTHROW;
void kmp_free(void *memory) BOMP_NOTHROW;
void kmp_create_affinity_mask(kmp_affinity_mask_t *mask) BOMP_NOTHROW;
void kmp_destroy_affinity_mask(kmp_affinity_mask_t *mask) BOMP_NOTHROW;
int kmp_get_affinity_max_proc(void) BOMP_NOTHROW;
int kmp_get_affinity(kmp_affinity_mask_t *mask) BOMP_NOTHROW;
int kmp_set_affinity(kmp_affinity_mask_t *mask) BOMP_NOTHROW;
int kmp_get_affinity_mask_proc(int processor, kmp_affinity_mask_t *mask) BOMP_NOTHROW;
int kmp_set_affinity_mask_proc(int processor, kmp_affinity_mask_t *mask) BOMP_NOTHROW;
int kmp_unset_affinity_mask_proc(int processor, kmp_affinity_mask_t *mask) BOMP_NOTHROW;
#endif

/* Foreign runtimes, of which there are none. */
int omp_get_num_interop_properties(omp_interop_t object) BOMP_NOTHROW;
omp_intptr_t omp_get_interop_int(omp_interop_t object, omp_interop_property_t property,
                                 omp_interop_rc_t *result BOMP_DEFAULT(0)) BOMP_NOTHROW;
void *omp_get_interop_ptr(omp_interop_t object, omp_interop_property_t property,
                          omp_interop_rc_t *result BOMP_DEFAULT(0)) BOMP_NOTHROW;
const char *omp_get_interop_str(omp_interop_t object, omp_interop_property_t property,
                                omp_interop_rc_t *result BOMP_DEFAULT(0)) BOMP_NOTHROW;
const char *omp_get_interop_name(omp_interop_t object,
                                 omp_interop_property_t property) BOMP_NOTHROW;
const char *omp_get_interop_type_desc(omp_interop_t object,
                                      omp_interop_property_t property) BOMP_NOTHROW;
const char *omp_get_interop_rc_desc(omp_interop_t object, omp_interop_rc_t result) BOMP_NOTHROW;

#ifdef __cplusplus
}
#endif

/* The predefined allocators for C++ containers. A kernel's toolchain may lack the C++ headers. */
#if defined(__cplusplus) && __cplusplus >= 201103L && defined(__has_include)
#if __has_include(<new>)
extern "C++" {
#include <new>

namespace omp {
namespace allocator {

template <typename T, omp_allocator_handle_t Handle> struct bomp_predefined {
    using value_type = T;
    using pointer = T *;
    using const_pointer = const T *;
    using size_type = __SIZE_TYPE__;
    using difference_type = __PTRDIFF_TYPE__;

    T *allocate(size_type count) {
        if (count > __SIZE_MAX__ / sizeof(T))
            fail<std::bad_array_new_length>();
        void *memory = omp_aligned_alloc(alignof(T), count * sizeof(T), Handle);
        if (!memory && count != 0)
            fail<std::bad_alloc>();
        return static_cast<T *>(memory);
    }

    void deallocate(T *memory, size_type) noexcept {
        omp_free(static_cast<void *>(memory), Handle);
    }

    template <typename U, omp_allocator_handle_t Other>
    constexpr bool operator==(const bomp_predefined<U, Other> &) const noexcept {
        return Handle == Other;
    }

    template <typename U, omp_allocator_handle_t Other>
    constexpr bool operator!=(const bomp_predefined<U, Other> &) const noexcept {
        return Handle != Other;
    }

  private:
    template <typename Error> [[noreturn]] static void fail() {
#ifdef __cpp_exceptions
        throw Error();
#else
        __builtin_trap();
#endif
    }
};

/* Each is a template of one type, so that containers can rebind it to their nodes. */
#define BOMP_ALLOCATOR(name, handle)                                                               \
    template <typename T> struct name : omp::allocator::bomp_predefined<T, handle> {               \
        name() = default;                                                                          \
        template <typename U> constexpr name(const name<U> &) noexcept {}                          \
    }

BOMP_ALLOCATOR(null_allocator, omp_null_allocator);
BOMP_ALLOCATOR(default_mem, omp_default_mem_alloc);
BOMP_ALLOCATOR(large_cap_mem, omp_large_cap_mem_alloc);
BOMP_ALLOCATOR(const_mem, omp_const_mem_alloc);
BOMP_ALLOCATOR(high_bw_mem, omp_high_bw_mem_alloc);
BOMP_ALLOCATOR(low_lat_mem, omp_low_lat_mem_alloc);
BOMP_ALLOCATOR(cgroup_mem, omp_cgroup_mem_alloc);
BOMP_ALLOCATOR(pteam_mem, omp_pteam_mem_alloc);
BOMP_ALLOCATOR(thread_mem, omp_thread_mem_alloc);

} // namespace allocator
} // namespace omp

namespace ompx {
namespace allocator {

BOMP_ALLOCATOR(gnu_pinned_mem, ompx_gnu_pinned_mem_alloc);
BOMP_ALLOCATOR(gnu_managed_mem, ompx_gnu_managed_mem_alloc);

} // namespace allocator
} // namespace ompx
}
#undef BOMP_ALLOCATOR
#endif
#endif

#undef BOMP_HANDLE
#undef BOMP_NOTHROW
#undef BOMP_DEFAULT

#endif
