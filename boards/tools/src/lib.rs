//! As `openmp`, for a program that is traced or has an OMPT tool.

#![no_std]

use {bomp_gomp as _, bomp_kmp as _, kernel as _};
