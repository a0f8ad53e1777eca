//! Tells the build scripts of dependents where `omp.h` is, as `DEP_BOMP_KMP_INCLUDE`.

fn main() -> Result<(), std::env::VarError> {
    println!("cargo::metadata=include={}", std::env::var("DEP_BOMP_OMP_INCLUDE")?);
    println!("cargo::rerun-if-changed=build.rs");
    Ok(())
}
