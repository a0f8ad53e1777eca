//! The kernel with GCC's and LLVM's OpenMP entry points, for linking with a C program.

#![no_std]

use {bomp_gomp as _, bomp_kmp as _, kernel as _};
