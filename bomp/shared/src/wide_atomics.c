/* `__kmpc_atomic_TYPE_OPERATION` for the types that Rust cannot pass: complex numbers and `long
 * double`. Only Intel's compilers call them, so only x86-64 has them. */
#ifdef __x86_64__
#include <stdint.h>

/* The types, by the names that they have in the entry points. */
typedef long double float10;
typedef _Complex float cmplx4;
typedef _Complex double cmplx8;
typedef _Complex long double cmplx10;

void __kmpc_atomic_start(void);
void __kmpc_atomic_end(void);

enum operation { ADD, SUB, MUL, DIV, SUB_REV, DIV_REV, READ, WRITE, MIN, MAX };

#define RESULT(operation, x, y)                                                                    \
    (operation == ADD       ? x + y                                                                \
     : operation == SUB     ? x - y                                                                \
     : operation == MUL     ? x * y                                                                \
     : operation == DIV     ? x / y                                                                \
     : operation == SUB_REV ? y - x                                                                \
     : operation == DIV_REV ? y / x                                                                \
     : operation == READ    ? x                                                                    \
                            : y)

/* Each updates a variable, and returns what it held before or afterwards. */
#define LOCKED(type, keeps)                                                                        \
    __attribute__((noinline)) static type update_##type(type *place, type value,                   \
                                                        enum operation operation, int is_after) {  \
        __kmpc_atomic_start();                                                                     \
        type before = *place, after = keeps ? before : RESULT(operation, before, value);           \
        *place = after;                                                                            \
        __kmpc_atomic_end();                                                                       \
        return is_after ? after : before;                                                          \
    }

LOCKED(float10, (operation == MIN ? !(value < before) : operation == MAX && !(value > before)))
LOCKED(cmplx8, 0)
LOCKED(cmplx10, 0)

/* Other compilers' code updates this type with no lock. A narrow operand gives a narrow result. */
static cmplx4 update_narrow(void *place, cmplx8 value, enum operation operation, int is_after,
                            int is_wide) {
    union {
        cmplx4 number;
        uint64_t bits;
    } before, after;
    do {
        before.bits = __atomic_load_n((uint64_t *)place, __ATOMIC_SEQ_CST);
        after.number = is_wide ? (cmplx4)RESULT(operation, before.number, value)
                               : RESULT(operation, before.number, (cmplx4)value);
    } while (!__sync_bool_compare_and_swap((uint64_t *)place, before.bits, after.bits));
    return is_after ? after.number : before.number;
}
#define update_cmplx4(...) update_narrow(__VA_ARGS__, 0)

#define ENTRY(result, name, ...) result __kmpc_atomic_##name(void *source, int thread, __VA_ARGS__)

#define UPDATE(type, name, operation)                                                              \
    ENTRY(void, type##name, type *place, type value) { update_##type(place, value, operation, 0); }

/* An update, and the same with a capture. A `cmplx4` is captured through a pointer. */
#define RETURNING(type, name, captures, operation)                                                 \
    UPDATE(type, name, operation)                                                                  \
    ENTRY(type, type##captures, type *place, type value, int is_after) {                           \
        return update_##type(place, value, operation, is_after);                                   \
    }
#define STORING(type, name, captures, operation)                                                   \
    UPDATE(type, name, operation)                                                                  \
    ENTRY(void, type##captures, type *place, type value, type *captured, int is_after) {           \
        *captured = update_##type(place, value, operation, is_after);                              \
    }

#define ARITHMETIC(define, type)                                                                   \
    define(type, _add, _add_cpt, ADD);                                                             \
    define(type, _sub, _sub_cpt, SUB);                                                             \
    define(type, _mul, _mul_cpt, MUL);                                                             \
    define(type, _div, _div_cpt, DIV);                                                             \
    define(type, _sub_rev, _sub_cpt_rev, SUB_REV);                                                 \
    define(type, _div_rev, _div_cpt_rev, DIV_REV);                                                 \
    UPDATE(type, _wr, WRITE);                                                                      \
    ENTRY(type, type##_rd, type *place) { return update_##type(place, 0, READ, 0); }

#define WIDE(type)                                                                                 \
    ARITHMETIC(RETURNING, type);                                                                   \
    ENTRY(type, type##_swp, type *place, type value) {                                             \
        return update_##type(place, value, WRITE, 0);                                              \
    }

#define MIXED(name, operation)                                                                     \
    ENTRY(void, name, cmplx4 *place, cmplx8 value) { update_narrow(place, value, operation, 0, 1); }

WIDE(float10);
WIDE(cmplx8);
WIDE(cmplx10);
RETURNING(float10, _min, _min_cpt, MIN);
RETURNING(float10, _max, _max_cpt, MAX);
ARITHMETIC(STORING, cmplx4);
MIXED(cmplx4_add_cmplx8, ADD);
MIXED(cmplx4_sub_cmplx8, SUB);
MIXED(cmplx4_mul_cmplx8, MUL);
MIXED(cmplx4_div_cmplx8, DIV);

ENTRY(void, cmplx4_swp, cmplx4 *place, cmplx4 value, cmplx4 *captured) {
    *captured = update_cmplx4(place, value, WRITE, 0);
}
#endif
