//! What slices are called.

use std::collections::HashMap;
use std::path::Path;
use std::rc::Rc;

use bomp_tools::format::{Kind, Record};

use super::recording::Recording;
use super::symbols::Symbols;

pub(super) struct Names<'a> {
    recording: &'a Recording<'a>,
    program: Symbols,
    modules: HashMap<&'a Path, Symbols>,
    known: HashMap<(u32, Kind, u64), Rc<str>>,
}

impl<'a> Names<'a> {
    /// `program` names the addresses that are in none of the recording's modules.
    pub(super) fn new(recording: &'a Recording<'a>, program: Symbols) -> Self {
        Self { recording, program, modules: HashMap::new(), known: HashMap::new() }
    }

    /// The word for a record's kind, and then its place in the program if that is known.
    pub(super) fn of(&mut self, pid: u32, record: Record, word: &str) -> Rc<str> {
        let Self { recording, program, modules, known } = self;
        let mut find = || {
            // Any but the first two is a return address, and the call is just before that.
            let is_start = matches!(record.kind, Kind::Region | Kind::Task);
            let address = record.address.checked_sub(1)? + u64::from(is_start);
            let module = recording.modules.get(&pid).and_then(|all| all.range(address..).next());
            let Some((_, (bias, path))) = module.filter(|(_, (bias, _))| *bias <= address) else {
                return program.name(address).or_else(|| is_start.then(|| format!("{address:#x}")));
            };
            let symbols =
                modules.entry(path).or_insert_with(|| Symbols::read(path).unwrap_or_default());
            symbols
                .name(address - bias)
                .or_else(|| Some(format!("{}+{:#x}", path.file_name()?.display(), address - bias)))
        };
        let name = || format!("{word} {}", find().unwrap_or_default()).trim_end().into();
        known.entry((pid, record.kind, record.address)).or_insert_with(name).clone()
    }
}
