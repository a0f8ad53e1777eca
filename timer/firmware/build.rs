fn main() {
    let is_arm = std::env::var("CARGO_CFG_TARGET_ARCH").is_ok_and(|arch| arch == "arm");
    let (board, scripts) =
        if is_arm { ("mps2", &["link.x"][..]) } else { ("virt", &["memory.x", "link.x"][..]) };
    println!("cargo::rerun-if-changed=link");
    println!("cargo::rustc-link-search={}/link/{board}", env!("CARGO_MANIFEST_DIR"));
    scripts.iter().for_each(|script| println!("cargo::rustc-link-arg=-T{script}"));
}
