//! What UCX 1.22 calls a processor.

use std::fs;

/// UCX's names for the vendor and the model in Linux's `cpuinfo`.
pub(super) fn name_cpu(cpuinfo: &str) -> (&'static str, &'static str) {
    let field = |name: &str| {
        let mut pairs = cpuinfo.lines().filter_map(|line| line.split_once(':'));
        pairs.find(|pair| pair.0.trim() == name).map_or("", |pair| pair.1.trim())
    };
    let number = |name| field(name).parse::<u32>().unwrap_or(0);
    match (field("vendor_id"), field("CPU implementer")) {
        ("GenuineIntel", _) => ("Intel", intel_model(number("cpu family"), number("model"))),
        ("AuthenticAMD", _) => ("AMD", amd_model(number("cpu family"), number("model"))),
        ("CentaurHauls" | "Shanghai", _) => {
            ("Zhaoxin", zhaoxin_model(number("cpu family"), number("model")))
        }
        (_, "0x46") => ("Fujitsu ARM", fujitsu_model(field("CPU part"))),
        (_, "0x4e") if field("CPU part") == "0x010" => ("Nvidia", "Vera"),
        (_, "0x41") if field("CPU part") == "0xd4f" && is_nvidia_chip() => ("Nvidia", "Grace"),
        _ if cfg!(target_arch = "aarch64") => ("Generic ARM", "ARM 64-bit"),
        _ if cfg!(target_arch = "powerpc64") => ("Generic PPC", "unknown"),
        _ if cfg!(target_arch = "riscv64") => ("Generic RV64G", "RV64G"),
        _ => ("unknown", "unknown"),
    }
}

/// Other makers use the same Arm core.
fn is_nvidia_chip() -> bool {
    fs::read("/sys/devices/soc0/soc_id").is_ok_and(|id| id.starts_with(b"jep106:036b"))
}

fn intel_model(family: u32, model: u32) -> &'static str {
    match (family, model) {
        (6, 0x1a | 0x1e | 0x1f | 0x2e) => "Nehalem",
        (6, 0x25 | 0x2c | 0x2f) => "Westmere",
        (6, 0x2a | 0x2d) => "SandyBridge",
        (6, 0x3a | 0x3e) => "IvyBridge",
        (6, 0x3c | 0x3f | 0x45 | 0x46) => "Haswell",
        (6, 0x3d | 0x47 | 0x4f | 0x56) => "Broadwell",
        (6, 0x4e | 0x55 | 0x5e) => "Skylake",
        (6, 0x6a | 0x6c | 0x7e) => "Icelake",
        (6, 0xcf) => "Emerald Rapids",
        _ => "unknown",
    }
}

fn amd_model(family: u32, model: u32) -> &'static str {
    match (family, model) {
        (0x17, 0x01 | 0x29) => "Naples",
        (0x17, 0x31) => "Rome",
        (0x19, 0x00 | 0x01) => "Milan",
        (0x19, 0x11 | 0x90) => "Genoa",
        (0x1a, _) => "Turin",
        _ => "unknown",
    }
}

fn zhaoxin_model(family: u32, model: u32) -> &'static str {
    match (family, model) {
        (6, 0x0f) => "Zhangjiang",
        (7, 0x1b) => "Wudaokou",
        (7, 0x3b) => "Lujiazui",
        _ => "unknown",
    }
}

fn fujitsu_model(part: &str) -> &'static str {
    match part {
        "0x001" => "FUJITSU-A64FX",
        "0x003" => "FUJITSU-MONAKA",
        _ => "ARM 64-bit",
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn processors_get_the_names_that_ucx_uses() {
        let x86 = |vendor, family, model| {
            std::format!(
                "vendor_id\t: {vendor}\ncpu family\t: {family}\nmodel\t\t: {model}\nmodel name\t: x\n"
            )
        };
        let arm = |maker, part| std::format!("CPU implementer\t: {maker}\nCPU part\t: {part}\n");
        for (cpuinfo, vendor, model) in [
            (x86("AuthenticAMD", 25, 17), "AMD", "Genoa"),
            (x86("GenuineIntel", 6, 207), "Intel", "Emerald Rapids"),
            (x86("  Shanghai  ", 7, 59), "Zhaoxin", "Lujiazui"),
            (arm("0x46", "0x001"), "Fujitsu ARM", "FUJITSU-A64FX"),
            (arm("0x46", "0x003"), "Fujitsu ARM", "FUJITSU-MONAKA"),
            (arm("0x4e", "0x010"), "Nvidia", "Vera"),
        ] {
            assert_eq!(super::name_cpu(&cpuinfo), (vendor, model));
        }
    }
}
