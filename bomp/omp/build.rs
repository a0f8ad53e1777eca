//! Tells the build scripts of dependents where `omp.h` is, as `DEP_BOMP_OMP_INCLUDE`.

fn main() {
    println!("cargo::metadata=include={}/include", env!("CARGO_MANIFEST_DIR"));
    println!("cargo::rerun-if-changed=build.rs");
}
