//! The kernel with GCC's OpenMP entry points, for linking with a C program.

#![no_std]

use {bomp_gomp as _, kernel as _};
