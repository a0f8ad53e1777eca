//! Names for addresses: the function, and with debugging information the line.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::Path;

use addr2line::Loader;
use elf::ElfBytes;
use elf::abi::STT_FUNC;
use elf::endian::AnyEndian;

use crate::files::map;

/// What compilers add to a function's name for one that they outline from it.
const OUTLINED: [&str; 4] = ["._omp_fn.", ".omp_outlined", "..omp_par", ".omp_task_entry."];

/// Those of one program or library.
#[derive(Default)]
pub(super) struct Symbols {
    /// By the address at which each function starts: where it ends, and its name.
    functions: BTreeMap<u64, (u64, String)>,
    lines: Option<Loader>,
}

impl Symbols {
    /// Those of an ELF file, or of a list in the form of `nm` and `/proc/kallsyms`.
    pub(super) fn read(path: &Path) -> std::io::Result<Self> {
        let bytes = map(path)?;
        let Ok(file) = ElfBytes::<AnyEndian>::minimal_parse(&bytes) else {
            return Ok(Self::of_list(&String::from_utf8_lossy(&bytes)));
        };
        let mut functions = BTreeMap::new();
        for (symbols, names) in
            [file.dynamic_symbol_table(), file.symbol_table()].into_iter().flatten().flatten()
        {
            for symbol in symbols
                .iter()
                .filter(|symbol| symbol.st_symtype() == STT_FUNC && symbol.st_size != 0)
            {
                // On Arm the low bit says which instructions the function has.
                let start = symbol.st_value & !u64::from(file.ehdr.e_machine == elf::abi::EM_ARM);
                let name = String::from_utf8_lossy(
                    names.get_raw(symbol.st_name as usize).unwrap_or_default(),
                );
                functions.insert(start, (start.saturating_add(symbol.st_size), name.into_owned()));
            }
        }
        Ok(Self { functions, lines: Loader::new(path).ok() })
    }

    fn of_list(text: &str) -> Self {
        let symbol = |line: &str| {
            let mut words = line.trim_start_matches('\u{feff}').split_whitespace();
            let (address, kind, name) =
                (u64::from_str_radix(words.next()?, 16).ok()?, words.next()?, words.next()?);
            Some((
                address,
                if kind.eq_ignore_ascii_case("t") { name.to_owned() } else { String::new() },
            ))
        };
        let all: BTreeMap<u64, String> = text.split(['\r', '\n']).filter_map(symbol).collect();
        let ends = all
            .keys()
            .skip(1)
            .copied()
            .chain(all.keys().last().map(|last| last.saturating_add(1 << 16)));
        let functions = all.iter().zip(ends).filter(|((_, name), _)| !name.is_empty());
        Self {
            functions: functions
                .map(|((&start, name), end)| (start, (end, name.clone())))
                .collect(),
            lines: None,
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.functions.is_empty()
    }

    /// The name of an instruction, if it has one. It is empty for the runtime's own, to which a program's
    /// last call in a region returns.
    pub(super) fn name(&self, address: u64) -> Option<String> {
        let found =
            self.functions.range(..=address).next_back().filter(|(_, (end, _))| address < *end);
        let symbol = found.map(|(_, (_, name))| name.as_str());
        if symbol.is_some_and(|name| {
            ["GOMP_", "__kmpc_", "_ZN4bomp", "_ZN8bomp_kmp", "_ZN9bomp_gomp", "_ZN12bomp_backend"]
                .iter()
                .any(|own| name.starts_with(own))
        }) {
            return Some(String::new());
        }
        let place = self.lines.as_ref().and_then(|lines| lines.find_location(address).ok()?);
        let line = place.and_then(|place| {
            Some(format!("{}:{}", Path::new(place.file?).file_name()?.display(), place.line?))
        });
        // With no line, only the suffix tells apart the regions of one function.
        let (function, suffix) = symbol.map_or(("", ""), |name| {
            name.split_at(
                OUTLINED.iter().filter_map(|suffix| name.find(suffix)).min().unwrap_or(name.len()),
            )
        });
        let function = addr2line::demangle_auto(Cow::Borrowed(function), None);
        match line {
            Some(line) if function.is_empty() => Some(line),
            Some(line) => Some(format!("{function} ({line})")),
            None => symbol.map(|_| format!("{function}{suffix}")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_names_the_code_up_to_the_next_symbol() {
        let symbols = Symbols::of_list(
            "\u{feff}1000 t main._omp_fn.0\t[x]\r\n\n1040 T _Z4stepv\r\n1080 d table\n U free\n",
        );
        let names = [0xfff, 0x103f, 0x1040, 0x1080].map(|address| symbols.name(address));
        assert_eq!(names, [None, Some("main._omp_fn.0".into()), Some("step()".into()), None]);
    }
}
