//! The files and the environment of a process.

use std::ffi::OsString;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::string::String;
use std::vec::Vec;
use std::{env, format, fs};

use super::{Entry, Machine, file};
use crate::Origin;

/// A copy of some files and of the environment, which tables can borrow from.
#[derive(Clone, Debug)]
pub struct System {
    files: Vec<(String, Vec<u8>)>,
    environment: Vec<(OsString, OsString)>,
    cpu: (&'static str, &'static str),
    product: String,
}

impl System {
    /// The longest file that is read, in bytes.
    pub const MAX_FILE: u64 = 16 << 20;

    /// Reads the environment, and the files of `project` in UCX's order. For `"ucx"` they are
    /// `ucx.conf` in `/etc/ucx`, `../etc/ucx` from the program, `$HOME`, `$UCX_CONFIG_DIR` and the
    /// working directory.
    ///
    /// # Errors
    ///
    /// As for [`with_files`](Self::with_files).
    pub fn read(project: &str) -> io::Result<Self> {
        let variable = |name: &str| env::var_os(name).filter(|path| !path.is_empty());
        let prefix = env::current_exe().ok().and_then(|exe| Some(exe.parent()?.parent()?.into()));
        let directories = [
            Some(Path::new("/etc").join(project)),
            prefix.map(|prefix: PathBuf| prefix.join("etc").join(project)),
            variable("HOME").map(PathBuf::from),
            variable(&format!("{}_CONFIG_DIR", project.to_ascii_uppercase())).map(PathBuf::from),
            Some(".".into()),
        ];
        let name = format!("{project}.conf");
        Self::with_files(directories.into_iter().flatten().map(|directory| directory.join(&name)))
    }

    /// Reads the environment, and those of these files that exist. Later ones override earlier.
    ///
    /// # Errors
    ///
    /// If a file cannot be read, or is longer than [`MAX_FILE`](Self::MAX_FILE). The error names it.
    pub fn with_files(paths: impl IntoIterator<Item: AsRef<Path>>) -> io::Result<Self> {
        let mut files = Vec::new();
        for path in paths {
            let name = path.as_ref().to_string_lossy().into_owned();
            match read_file(path.as_ref()) {
                Ok(text) => files.push((name, text)),
                Err(error) if matches!(error.kind(), NotFound | NotADirectory) => {}
                Err(error) => {
                    return Err(io::Error::new(error.kind(), format!("{name:?}: {error}")));
                }
            }
        }
        let text = |path| read_file(Path::new(path)).ok().and_then(|b| String::from_utf8(b).ok());
        // The kernel takes a while over these, and few files ask.
        let is_asked = files.iter().any(|(_, text)| !text.is_empty());
        let fact = |path| is_asked.then(|| text(path)).flatten().unwrap_or_default();
        Ok(Self {
            environment: env::vars_os().collect(),
            cpu: name_cpu(&fact("/proc/cpuinfo")),
            product: fact("/sys/devices/virtual/dmi/id/product_name").trim().into(),
            files,
        })
    }

    /// The settings of the files in order, and then those of the environment.
    pub fn entries(&self) -> impl Iterator<Item = Entry<'_>> + Clone {
        let machine = Machine::new(self.cpu.0, self.cpu.1, &self.product);
        let files = self.files.iter().flat_map(move |(name, text)| file(name, text, machine));
        let variables = self.environment.iter().filter_map(|(name, text)| {
            let (name, text) = (name.as_encoded_bytes(), text.as_encoded_bytes());
            // It says where the settings are, and is not one of them.
            (!name.ends_with(b"_CONFIG_DIR")).then(|| Entry::new(name, text, Origin::Environment))
        });
        files.chain(variables)
    }
}

use io::ErrorKind::{FileTooLarge, NotADirectory, NotFound};

fn read_file(path: &Path) -> io::Result<Vec<u8>> {
    let mut text = Vec::new();
    if fs::File::open(path)?.take(System::MAX_FILE + 1).read_to_end(&mut text)? as u64
        > System::MAX_FILE
    {
        return Err(io::Error::new(FileTooLarge, "the file is longer than 16 MiB"));
    }
    Ok(text)
}

/// UCX's names for the vendor and the model in Linux's `cpuinfo`.
fn name_cpu(cpuinfo: &str) -> (&'static str, &'static str) {
    let field = |name: &str| {
        let mut pairs = cpuinfo.lines().filter_map(|line| line.split_once(':'));
        pairs.find(|pair| pair.0.trim() == name).map_or("", |pair| pair.1.trim())
    };
    let number = |name| field(name).parse::<u32>().unwrap_or(0);
    match (field("vendor_id"), field("CPU implementer")) {
        ("GenuineIntel", _) => ("Intel", intel_model(number("cpu family"), number("model"))),
        ("AuthenticAMD", _) => ("AMD", amd_model(number("cpu family"), number("model"))),
        ("CentaurHauls" | "Shanghai", _) => ("Zhaoxin", "unknown"),
        (_, "0x46") => ("Fujitsu ARM", "ARM 64-bit"),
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

#[cfg(test)]
mod tests {
    #[test]
    fn processors_get_the_names_that_ucx_uses() {
        let cpuinfo =
            "vendor_id\t: AuthenticAMD\ncpu family\t: 25\nmodel\t\t: 17\nmodel name\t: x\n";
        assert_eq!(super::name_cpu(cpuinfo), ("AMD", "Genoa"));
        assert_eq!(super::name_cpu("CPU implementer\t: 0x46\n").0, "Fujitsu ARM");
    }
}
