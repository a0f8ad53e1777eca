//! `__kmpc_atomic_TYPE_OPERATION`, for integers and the processor's floats. Intel's compilers call these
//! where Clang and Flang make the update themselves, so each must be atomic with respect to such code.
//!
//! There are hundreds. Each is two instructions, which put an [`Operation`] in place of the thread's number
//! and jump to the one function for its type.

use core::ffi::c_void;
use core::sync::atomic::Ordering::SeqCst;
use core::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64};

use crate::abi::{Gtid, Location, state};

/// In the low byte: what is made of the variable and the operand. Above it are the flags.
type Operation = u32;

const ADD: Operation = 0;
const SUB: Operation = 1;
const MUL: Operation = 2;
const DIV: Operation = 3;
const MIN: Operation = 4;
const MAX: Operation = 5;
const READ: Operation = 6;
const WRITE: Operation = 7;
const SHL: Operation = 8;
const SHR: Operation = 9;
const AND: Operation = 10;
const OR: Operation = 11;
const XOR: Operation = 12;
const EQV: Operation = 13;
const BOTH: Operation = 14;
const EITHER: Operation = 15;
/// The operand comes first.
const REVERSED: Operation = 1 << 8;
/// A last argument says whether to return the new value, and not the old.
const CAPTURES: Operation = 1 << 9;

trait Value: Copy + PartialOrd {
    /// Replaces a variable by a function of it, unless that gives none. Returns what it held.
    ///
    /// # Safety
    ///
    /// Other threads use the variable only atomically.
    unsafe fn update(place: *mut Self, change: impl Fn(Self) -> Option<Self>) -> Self;

    fn arithmetic(self, operation: Operation, other: Self) -> Self;
    fn to_double(self) -> f64;
    fn from_double(value: f64) -> Self;

    #[inline(never)]
    fn combine(self, operation: Operation, operand: Self) -> Self {
        let (x, y) = if operation & REVERSED == 0 { (self, operand) } else { (operand, self) };
        match operation & 0xff {
            MIN if y < x => y,
            MAX if y > x => y,
            MIN | MAX | READ => x,
            WRITE => y,
            other => x.arithmetic(other, y),
        }
    }
}

macro_rules! values {
    ($($($type:ty: $atomic:ty),* => |$x:ident, $operation:ident, $y:ident| $arithmetic:expr;)*) => {$($(
        impl Value for $type {
            #[inline]
            unsafe fn update(place: *mut Self, change: impl Fn(Self) -> Option<Self>) -> Self {
                // SAFETY: all threads take the same way for one address, so all accesses are atomic or
                // all are under the lock. The two types have one size, and every pattern is a value of both.
                unsafe {
                    if !place.cast::<$atomic>().is_aligned() {
                        return locked(|| {
                            let old = place.read_unaligned();
                            change(old).inspect(|&new| place.write_unaligned(new));
                            old
                        });
                    }
                    let new = |old| change(core::mem::transmute_copy(&old)).map(|new| core::mem::transmute_copy(&new));
                    let (Ok(old) | Err(old)) = <$atomic>::from_ptr(place.cast()).fetch_update(SeqCst, SeqCst, new);
                    core::mem::transmute_copy(&old)
                }
            }

            fn arithmetic(self, $operation: Operation, $y: Self) -> Self {
                let $x = self;
                $arithmetic
            }

            fn to_double(self) -> f64 {
                self as f64
            }

            fn from_double(value: f64) -> Self {
                value as Self
            }
        }
    )*)*};
}

values! {
    i8: AtomicU8, u8: AtomicU8, i16: AtomicU16, u16: AtomicU16,
    i32: AtomicU32, u32: AtomicU32, i64: AtomicU64, u64: AtomicU64 => |x, operation, y| match operation {
        ADD => x.wrapping_add(y),
        SUB => x.wrapping_sub(y),
        MUL => x.wrapping_mul(y),
        DIV => x.wrapping_div(y),
        SHL => x.wrapping_shl(y as u32),
        SHR => x.wrapping_shr(y as u32),
        AND => x & y,
        OR => x | y,
        XOR => x ^ y,
        EQV => !(x ^ y),
        BOTH => (x != 0 && y != 0).into(),
        _ => (x != 0 || y != 0).into(),
    };
    f32: AtomicU32, f64: AtomicU64 => |x, operation, y| match operation {
        ADD => x + y,
        SUB => x - y,
        MUL => x * y,
        _ => x / y,
    };
}

fn locked<R>(change: impl FnOnce() -> R) -> R {
    // SAFETY: this thread takes the lock, and then releases it.
    unsafe { (__kmpc_atomic_start(), change(), __kmpc_atomic_end()).1 }
}

// These are given a variable that all threads update atomically, and the other arguments of its type. Those
// that an entry point does not have are whatever is in their registers, and make no difference.

unsafe extern "C" fn apply<T: Value>(
    _: Location,
    operation: Operation,
    place: *mut T,
    operand: T,
    after: i32,
) -> T {
    // SAFETY: the variable is the compiler's.
    let old = unsafe {
        T::update(place, |old| (operation != READ).then(|| old.combine(operation, operand)))
    };
    if operation & CAPTURES != 0 && after != 0 { old.combine(operation, operand) } else { old }
}

unsafe extern "C" fn apply_double<T: Value>(
    _: Location,
    operation: Operation,
    place: *mut T,
    operand: f64,
) {
    // SAFETY: the variable is the compiler's.
    unsafe {
        T::update(place, |old| Some(T::from_double(old.to_double().combine(operation, operand))))
    };
}

/// Compares and swaps, and returns the old value. It captures the value afterwards.
unsafe extern "C" fn exchange<T: Value>(
    _: Location,
    operation: Operation,
    place: *mut T,
    expected: T,
    new: T,
    captured: *mut T,
) -> T {
    // SAFETY: the variable is the compiler's, and so with that flag is the place for the capture.
    unsafe {
        let old = T::update(place, |old| (old == expected).then_some(new));
        if operation & CAPTURES != 0 {
            captured.write(if old == expected { new } else { old });
        }
        old
    }
}

/// The same, but it says whether it swapped, and captures only a value that did not match.
unsafe extern "C" fn try_exchange<T: Value>(
    _: Location,
    operation: Operation,
    place: *mut T,
    expected: T,
    new: T,
    captured: *mut T,
) -> bool {
    // SAFETY: as in `exchange`.
    unsafe {
        let old = exchange(None, 0, place, expected, new, captured);
        if operation & CAPTURES != 0 && old != expected {
            captured.write(old);
        }
        old == expected
    }
}

/// An operation of the compiler's own: it stores in the first what the other two give.
type Function = unsafe extern "C" fn(*mut c_void, *mut c_void, *mut c_void);

unsafe extern "C" fn apply_function<T: Value>(
    _: Location,
    _: Gtid,
    place: *mut T,
    operand: *mut c_void,
    function: Function,
) {
    // SAFETY: the variable is the compiler's, and the function is for its type.
    unsafe {
        T::update(place, |mut old| {
            let mut new = old;
            function((&raw mut new).cast(), (&raw mut old).cast(), operand);
            Some(new)
        });
    }
}

unsafe extern "C" fn apply_locked(
    _: Location,
    _: Gtid,
    place: *mut c_void,
    operand: *mut c_void,
    function: Function,
) {
    // SAFETY: the function is for the variable's type, and the lock keeps other updates out.
    locked(|| unsafe { function(place, place, operand) });
}

/// Defines entry points, each by the parts of its name.
macro_rules! stubs {
    ($function:path: $([$($part:literal),*] $operation:expr),* $(,)?) => {$(
        core::arch::global_asm!(
            ".pushsection .text.__kmpc_atomic, \"ax\"",
            concat!(".globl __kmpc_atomic_", $($part),*),
            concat!(".type __kmpc_atomic_", $($part,)* ", @function"),
            concat!("__kmpc_atomic_", $($part,)* ": mov esi, {}; jmp {}"),
            ".popsection",
            const $operation,
            sym $function,
        );
    )*};
}

/// For each operation, the update and the one with a capture.
macro_rules! updates {
    ($name:literal, $type:ty: $($suffix:literal $($order:literal)? = $operation:expr),* $(,)?) => {
        stubs!(apply::<$type>: $(
            [$name, $suffix $(, $order)?] $operation,
            [$name, $suffix, "_cpt" $(, $order)?] $operation | CAPTURES
        ),*);
    };
}

macro_rules! numbers {
    ($($name:literal $type:ty),*) => {$(
        stubs!(apply::<$type>: [$name, "_rd"] READ, [$name, "_wr"] WRITE, [$name, "_swp"] WRITE);
        updates!($name, $type:
            "_add" = ADD, "_sub" = SUB, "_mul" = MUL, "_div" = DIV, "_min" = MIN, "_max" = MAX,
            "_sub" "_rev" = SUB | REVERSED, "_div" "_rev" = DIV | REVERSED,
        );
    )*};
}

macro_rules! integers {
    ($($size:literal: $name:literal $type:ty, $unsigned_name:literal $unsigned:ty;)*) => {$(
        numbers!($name $type);
        updates!($name, $type:
            "_shl" = SHL, "_shl" "_rev" = SHL | REVERSED, "_shr" = SHR, "_shr" "_rev" = SHR | REVERSED,
            "_andb" = AND, "_orb" = OR, "_xor" = XOR, "_eqv" = EQV, "_neqv" = XOR, "_andl" = BOTH, "_orl" = EITHER,
        );
        updates!($unsigned_name, $unsigned:
            "_div" = DIV, "_div" "_rev" = DIV | REVERSED, "_shr" = SHR, "_shr" "_rev" = SHR | REVERSED,
        );
        stubs!(apply_double::<$type>: [$name, "_mul_float8"] MUL, [$name, "_div_float8"] DIV);
        stubs!(exchange::<$type>: ["val_", $size, "_cas"] 0, ["val_", $size, "_cas_cpt"] CAPTURES);
        stubs!(try_exchange::<$type>: ["bool_", $size, "_cas"] 0, ["bool_", $size, "_cas_cpt"] CAPTURES);
        stubs!(apply_function::<$type>: [$size] 0);
    )*};
}

integers! {
    "1": "fixed1" i8, "fixed1u" u8;
    "2": "fixed2" i16, "fixed2u" u16;
    "4": "fixed4" i32, "fixed4u" u32;
    "8": "fixed8" i64, "fixed8u" u64;
}
numbers!("float4" f32, "float8" f64);
stubs!(apply_double::<f32>:
    ["float4_add_float8"] ADD, ["float4_sub_float8"] SUB, ["float4_mul_float8"] MUL, ["float4_div_float8"] DIV,
);
stubs!(apply_locked: ["10"] 0, ["16"] 0, ["20"] 0, ["32"] 0);

entries! {
    #[inline(never)]
    fn __kmpc_atomic_start() { state().begin_atomic() }

    #[inline(never)]
    fn __kmpc_atomic_end() { state().end_atomic() }
}
