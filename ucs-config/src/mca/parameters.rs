//! The names of parameters, and which source wins.

use super::descriptor::Descriptor;
use super::selection::{SelectError, Selection};
use crate::error::Error;
use crate::origin::Origin;
use crate::source::{Entry, Role};
use crate::table::name::{Match, Stems, strip};
use crate::table::node::McaReader;
use crate::table::{Config, Mca, Table};

/// The part of a rank that a source gives. It is above all that a name can give.
mod tier {
    pub(super) const FILE: u16 = 0;
    pub(super) const TUNE: u16 = 0x100;
    pub(super) const ENVIRONMENT: u16 = 0x200;
    pub(super) const ARGUMENTS: u16 = 0x300;
    pub(super) const OVERRIDE: u16 = 0x400;
    /// The bits of all but the last.
    pub(super) const USERS: u16 = 0x300;
}

/// `prefix` is in the second place of the general stem, and in the first of the specific one.
fn stems<'a>(prefix: &'a str, [project, framework, component]: [&'a str; 3]) -> Stems<'a> {
    let end = |name: &str| if name.is_empty() { "" } else { "_" };
    Stems {
        general: ["", prefix, "", framework, end(framework), component, end(component)],
        specific: Some([
            prefix,
            project,
            end(project),
            framework,
            end(framework),
            component,
            end(component),
        ]),
    }
}

fn split<'n>(stems: &Stems<'_>, entry: &Entry<'n>) -> Option<Match<'n>> {
    let prefixed = stems.split(entry.name);
    // Only the environment is shared with other programs, so only there is the prefix needed.
    let bare = || {
        let specific = stems.specific.and_then(|stem| strip(&stem[1..], entry.name));
        let general = || Some((strip(&stems.general[2..], entry.name)?, 0));
        let found = specific.map(|short| (short, Stems::SPECIFIC)).or_else(general);
        found.filter(|_| entry.origin != Origin::Environment)
    };
    let (short, bonus) = prefixed.map(|found| (found.short, found.bonus)).or_else(bare)?;
    let (tier, inherited) = match (entry.role, entry.origin) {
        (Role::Override, _) => (tier::OVERRIDE, 0),
        (Role::Tune, _) => (tier::TUNE, 0),
        (_, Origin::Default | Origin::File { .. }) => (tier::FILE, 0),
        (_, Origin::Environment) => (tier::ENVIRONMENT, 0),
        (_, Origin::CommandLine) => (tier::ARGUMENTS, 0),
        (_, Origin::Program) => (0, tier::USERS),
    };
    // Open MPI passes over a file's line that has the prefix, so that line was written for this
    // crate, in UCX's syntax: `010` is ten.
    let is_in_file = matches!(entry.origin, Origin::File { .. });
    let prefers_ucx = is_in_file && prefixed.is_some() && !stems.general[1].is_empty();
    Some(Match { short, bonus: bonus | tier, inherited, prefers_ucx })
}

impl Descriptor {
    /// The component's parameters, with Open MPI's [values and precedence](super).
    ///
    /// Each answers to `framework_component_name`, and to `project_framework_component_name`, which
    /// wins within one kind of source. `prefix`, such as `OMPI_MCA_`, goes before those in the
    /// environment, and may elsewhere. An empty name is left out, so a descriptor with none for its
    /// component has the framework's parameters.
    ///
    /// With `std`, `~/` at the start of a path stands for `$HOME/`.
    ///
    /// # Errors
    ///
    /// As for [`Config::new`].
    pub fn parameters<'a, T: Table>(
        &self,
        prefix: &'a str,
    ) -> Result<Config<'a, T>, Error<'static>> {
        self.config(prefix, None)
    }

    /// As [`parameters`](Self::parameters), with `home` for `~`. It needs no `std`.
    ///
    /// # Errors
    ///
    /// As for [`Config::new`].
    pub fn parameters_with_home<'a, T: Table>(
        &self,
        prefix: &'a str,
        home: &'a str,
    ) -> Result<Config<'a, T>, Error<'static>> {
        self.config(prefix, Some(home))
    }

    fn config<'a, T: Table>(
        &self,
        prefix: &'a str,
        home: Option<&'a str>,
    ) -> Result<Config<'a, T>, Error<'static>> {
        let names = [self.project.name, self.framework.name, self.component.name];
        let assign = |reader: McaReader<'_>, table: Option<&mut T>, index, text: &str| {
            T::assign::<_, false>(reader, table, index, text)
        };
        let reader = McaReader { home, prefers_ucx: false };
        Config::build(stems(prefix, names), reader, Some(Mca { split, assign, home }))
    }

    /// The components of its framework that a source allows, as in `btl = self,tcp`. Names and
    /// precedence are those of [`parameters`](Self::parameters).
    ///
    /// # Errors
    ///
    /// If the list that wins is not valid.
    pub fn selection<'a>(
        &self,
        prefix: &str,
        source: impl IntoIterator<Item = Entry<'a>>,
    ) -> Result<Selection<'a>, SelectError<'a>> {
        let stems = stems(prefix, [self.project.name, "", ""]);
        let (mut best, mut list) = (0, &b""[..]);
        for entry in source {
            if let Some((found, text)) = split(&stems, &entry).zip(entry.text())
                && found.short.eq_ignore_ascii_case(self.framework.name.as_bytes())
                && let rank = found.bonus | best & found.inherited
                && rank >= best
            {
                (best, list) = (rank, text);
            }
        }
        Selection::parse(str::from_utf8(list).map_err(|_| SelectError::NotText)?)
    }
}
