/* The routines and atomics of LLVM's and Intel's runtimes. What it prints is the same on libomp. */
#include <complex.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

/* Calls an entry point on `x`, and prints the result and what `x` has become. */
#define CAPTURE(type, name, start, operand)                                                        \
    for (int after = 0; after < 2; after++) {                                                      \
        type __kmpc_atomic_##name(void *, int, type *, type, int), x = start;                      \
        long double _Complex got = __kmpc_atomic_##name(0, thread, &x, operand, after), now = x;   \
        printf(#name " %Lg %Lg %Lg %Lg\n", creall(got), cimagl(got), creall(now), cimagl(now));    \
    }
#define NUMBER(type, name, start, operand)                                                         \
    CAPTURE(type, name##_add_cpt, start, operand)                                                  \
    CAPTURE(type, name##_sub_cpt, start, operand)                                                  \
    CAPTURE(type, name##_mul_cpt, start, operand)                                                  \
    CAPTURE(type, name##_div_cpt, start, operand)                                                  \
    CAPTURE(type, name##_sub_cpt_rev, start, operand)                                              \
    CAPTURE(type, name##_div_cpt_rev, start, operand)
#define REAL(type, name)                                                                           \
    NUMBER(type, name, -12, 3)                                                                     \
    CAPTURE(type, name##_max_cpt, -12, 3)                                                          \
    CAPTURE(type, name##_min_cpt, 12, -3)
#define INTEGER(type, name)                                                                        \
    REAL(type, name)                                                                               \
    CAPTURE(type, name##_andb_cpt, 12, 6)                                                          \
    CAPTURE(type, name##_orb_cpt, 12, 6)                                                           \
    CAPTURE(type, name##_xor_cpt, 12, 6)                                                           \
    CAPTURE(type, name##_eqv_cpt, 12, 6)                                                           \
    CAPTURE(type, name##_andl_cpt, 12, 3)                                                          \
    CAPTURE(type, name##_orl_cpt, 0, 6)                                                            \
    CAPTURE(type, name##_shl_cpt, 3, 2)                                                            \
    CAPTURE(type, name##_shr_cpt, -12, 2)                                                          \
    CAPTURE(type, name##_shl_cpt_rev, 3, 2)                                                        \
    CAPTURE(unsigned type, name##u_shr_cpt, -12, 2)                                                \
    CAPTURE(unsigned type, name##u_div_cpt, -12, 3)

int __kmpc_global_thread_num(void *);
void __kmpc_atomic_float8_add(void *, int, double *, double);
void __kmpc_atomic_cmplx4_add(void *, int, float _Complex *, float _Complex);
void __kmpc_atomic_cmplx4_mul_cpt(void *, int, float _Complex *, float _Complex, float _Complex *,
                                  int);
void __kmpc_atomic_float10_add(void *, int, long double *, long double);
int __kmpc_atomic_fixed4_swp(void *, int, int *, int);
int __kmpc_atomic_fixed4_rd(void *, int, int *);

static void atomics(void) {
    int thread = __kmpc_global_thread_num(0), word = 4;
    INTEGER(char, fixed1)
    INTEGER(short, fixed2)
    INTEGER(int, fixed4)
    INTEGER(long, fixed8)
    REAL(float, float4)
    REAL(double, float8)
    REAL(long double, float10)
    NUMBER(double _Complex, cmplx8, 4 + 8 * I, 1 + I)
    NUMBER(long double _Complex, cmplx10, 4 + 8 * I, 1 + I)
    printf("%d ", __kmpc_atomic_fixed4_swp(0, thread, &word, 5));
    printf("%d\n", __kmpc_atomic_fixed4_rd(0, thread, &word));

    double sum = 0;
    long double wide = 0;
    float _Complex pair = 0, captured;
#pragma omp parallel for num_threads(4)
    for (int i = 0; i < 40000; i++) {
        int own = __kmpc_global_thread_num(0);
        __kmpc_atomic_float8_add(0, own, &sum, 1);
#pragma omp atomic
        sum += 2;
        __kmpc_atomic_float10_add(0, own, &wide, 1);
        __kmpc_atomic_cmplx4_add(0, own, &pair, 1 + 2 * I);
    }
    __kmpc_atomic_cmplx4_mul_cpt(0, thread, &pair, 2, &captured, 1);
    printf("%g %Lg %g %g\n", sum, wide, crealf(captured), cimagf(pair));
}

int main(void) {
    kmp_set_stacksize_s(5 << 20);
    kmp_set_blocktime(30);
    printf("%d %d\n", kmp_get_stacksize(), kmp_get_blocktime());
    kmp_set_defaults("OMP_NUM_THREADS=3|KMP_BLOCKTIME=0");
    printf("%d\n", omp_get_max_threads());
    char *memory = kmp_realloc(kmp_calloc(4, 4), 4000);
    printf("%d\n", memory[15]);
    kmp_free(memory);

    kmp_affinity_mask_t mask;
    int found = 0;
    kmp_create_affinity_mask(&mask);
    printf("%d\n", kmp_get_affinity(&mask));
    for (int processor = 0; processor < kmp_get_affinity_max_proc(); processor++)
        found += kmp_get_affinity_mask_proc(processor, &mask) == 1;
    printf("%d %d\n", found == omp_get_num_procs(), kmp_set_affinity_mask_proc(-1, &mask));
    kmp_destroy_affinity_mask(&mask);
    atomics();
}
