/* What GCC 16 calls and GCC 12's tests do not. It prints what libgomp 16 must print too. */
#include <omp.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define SHOW(...) printf("%s: %ld\n", #__VA_ARGS__, (long)(__VA_ARGS__))

static int answer(void) { return 42; }
#pragma omp declare target enter(answer) indirect

static void tasks(void) {
    int a = 0, b = 0, set[2] = {0};
#pragma omp parallel num_threads(3)
#pragma omp single
    {
        SHOW(omp_in_explicit_task());
#pragma omp task depend(out : a)
        usleep(20000), a = omp_in_explicit_task();
#pragma omp taskwait depend(in : a) depend(out : b) nowait
#pragma omp task depend(inout : b)
        b = a + 1;
        for (int i = 0; i < 2; i++)
#pragma omp task depend(inoutset : b)
            usleep(5000), set[i] = b;
#pragma omp task depend(inout : omp_all_memory)
        printf("tasks: %d %d %d %d\n", a, b, set[0], set[1]);
    }
}

static void devices(void) {
    char from[2][4] = {"abc", "def"}, to[2][4] = {"...", "..."};
    int host = omp_get_initial_device(), (*function)(void) = answer, result = 0;
    SHOW(omp_target_is_accessible(from, 8, host));
    SHOW(omp_get_mapped_ptr(from, omp_initial_device) == from);
    SHOW(omp_target_memset(to, '-', 1, host) == to);
    printf("%s\n", omp_get_uid_from_device(host));
    SHOW(omp_get_device_from_uid(omp_get_uid_from_device(host)));
    SHOW(omp_get_device_from_uid("nothing"));
    omp_depend_t object;
    size_t volume[] = {2, 1}, offsets[] = {0, 2}, origin[] = {0, 0}, shape[] = {2, 4};
#pragma omp depobj(object) depend(inout : from)
#pragma omp parallel num_threads(2)
#pragma omp single
    {
#pragma omp task depend(out : from)
        usleep(20000), from[0][0] = 'A';
        SHOW(omp_target_memcpy_async(to, from, 1, 1, 0, host, host, 1, &object));
        SHOW(omp_target_memcpy_rect_async(to, from, 1, 2, volume, offsets, origin, shape, shape,
                                          host, host, 1, &object));
        omp_target_memset_async(to[1], '+', 2, host, 1, &object);
    }
#pragma omp target map(from : result) firstprivate(function) thread_limit(3)
    result = function() + omp_get_thread_limit();
    printf("%s %s %d\n", to[0], to[1], result);
}

static void interop(void) {
    omp_interop_t object = omp_interop_none;
    omp_interop_rc_t code;
#pragma omp interop init(targetsync : object)
#pragma omp interop use(object)
    SHOW(object == omp_interop_none);
    SHOW(omp_get_num_interop_properties(object));
    SHOW(omp_get_interop_int(object, omp_ipr_fr_id, &code) + code);
    SHOW(!omp_get_interop_ptr(object, omp_ipr_device, &code) + code);
    SHOW(!omp_get_interop_str(object, omp_ipr_first - 1, &code) + code);
    SHOW(!omp_get_interop_type_desc(object, omp_ipr_device));
    SHOW(!omp_get_interop_rc_desc(object, omp_irc_empty));
    for (int property = omp_ipr_first; property < 0; property++)
        puts(omp_get_interop_name(object, property));
#pragma omp interop destroy(object)
}

/* As gfortran calls them. */
typedef const char *text;
int omp_in_explicit_task_(void), omp_get_max_task_priority_(void), omp_get_proc_bind_(void);
int omp_pause_resource_(int *, int *), omp_pause_resource_all_(int *),
    omp_get_device_from_uid_(text, size_t);
void omp_display_env_(int *), omp_display_env_8_(long *), omp_set_default_device_(int *),
    omp_set_default_device_8_(long *);
void omp_set_dynamic_8_(long *), omp_set_max_active_levels_8_(long *),
    omp_set_num_threads_8_(long *), omp_set_teams_thread_limit_8_(long *);
void omp_set_schedule_8_(int *, long *), omp_get_schedule_8_(int *, long *);
void omp_get_uid_from_device_(text *, size_t *, int),
    omp_get_uid_from_device_8_(text *, size_t *, long);
void omp_get_interop_str_(text *, size_t *, omp_interop_t, int, int *),
    omp_get_interop_name_(text *, size_t *, omp_interop_t, int);
void omp_get_interop_type_desc_(text *, size_t *, omp_interop_t, int),
    omp_get_interop_rc_desc_(text *, size_t *, omp_interop_t, int);
void GOMP_add_alloc(void *);
_Bool GOMP_is_alloc(void *);

static void fortran(void) {
    int kind = 3, zero = 0, soft = 1, code;
    long five = 5, chunk, nothing = 0;
    text result;
    size_t length;
    SHOW(omp_in_explicit_task_() + 10 * omp_get_max_task_priority_() + 100 * omp_get_proc_bind_());
    SHOW(omp_pause_resource_(&soft, &zero) + omp_pause_resource_all_(&soft));
    SHOW(omp_set_default_device_(&kind), omp_get_default_device());
    SHOW(omp_set_default_device_8_(&nothing), omp_get_default_device());
    SHOW(omp_set_dynamic_8_(&five), omp_get_dynamic());
    SHOW(omp_set_max_active_levels_8_(&five), omp_get_max_active_levels());
    SHOW(omp_set_num_threads_8_(&five), omp_get_max_threads());
    SHOW(omp_set_teams_thread_limit_8_(&five), omp_get_teams_thread_limit());
    SHOW(omp_set_schedule_8_(&kind, &five), omp_get_schedule_8_(&code, &chunk), 10 * code + chunk);
    SHOW(omp_get_uid_from_device_(&result, &length, 0), omp_get_device_from_uid_(result, length));
    SHOW(omp_get_uid_from_device_8_(&result, &length, 0), length);
    SHOW(omp_get_interop_str_(&result, &length, omp_interop_none, omp_ipr_fr_name, &code),
         length + code);
    SHOW(omp_get_interop_name_(&result, &length, omp_interop_none, omp_ipr_vendor), length);
    SHOW(omp_get_interop_type_desc_(&result, &length, omp_interop_none, omp_ipr_vendor), length);
    SHOW(omp_get_interop_rc_desc_(&result, &length, omp_interop_none, omp_irc_empty),
         length == strlen(result));
    static char cells[500];
    int found = 0;
    for (int i = 0; i < 500; i += 3)
        GOMP_add_alloc(cells + i);
    for (int i = 0; i < 1000; i++)
        found += i * GOMP_is_alloc(cells + i * 7 % 500);
    SHOW(found);
    omp_display_env_(&zero);
    omp_display_env_8_(&nothing);
}

int main(void) {
    tasks();
    devices();
    interop();
    fortran();
}
