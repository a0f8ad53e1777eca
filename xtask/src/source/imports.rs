//! Finding modules that import each other in a circle.
//!
//! A file imports another if it names, by `use` or by a path, an item that is defined there, whatever
//! re-exports lie between. A folder imports all that its files do.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::path::Path;

use anyhow::Result;
use proc_macro2::{Spacing, TokenStream, TokenTree};
use quote::ToTokens;
use syn::visit::Visit;
use syn::{Item, ItemUse, UseTree};

use super::modules::{self, Module};

type Name = Vec<String>;
/// For each module, those that it imports, each with a path that shows why.
type Graph = BTreeMap<Name, BTreeMap<Name, String>>;

/// More re-exports than this in a row are a name that refers to itself.
const LONGEST_CHAIN: usize = 16;

/// The names in one module.
#[derive(Default)]
struct Scope {
    /// The module that its file is.
    file: Name,
    defined: BTreeSet<String>,
    imported: Vec<(String, Name)>,
    globs: Vec<Name>,
    /// Every path in it that could lead to another module.
    paths: Vec<Name>,
}

enum Target {
    Module(Name),
    /// An item of this module.
    Item(Name),
}

impl<'ast> Visit<'ast> for Scope {
    fn visit_item_use(&mut self, item: &'ast ItemUse) {
        self.add_use(&item.tree, Vec::new());
    }
}

impl Scope {
    fn add_item(&mut self, item: &Item) {
        let name = match item {
            Item::Const(item) => Some(&item.ident),
            Item::Enum(item) => Some(&item.ident),
            Item::Fn(item) => Some(&item.sig.ident),
            Item::Macro(item) => item.ident.as_ref(),
            Item::Static(item) => Some(&item.ident),
            Item::Struct(item) => Some(&item.ident),
            Item::Trait(item) => Some(&item.ident),
            Item::Type(item) => Some(&item.ident),
            Item::Union(item) => Some(&item.ident),
            _ => None,
        };
        self.defined.extend(name.map(ToString::to_string));
        self.visit_item(item);
        if !matches!(item, Item::Use(_)) {
            self.add_paths(item.to_token_stream());
        }
    }

    fn add_use(&mut self, tree: &UseTree, mut path: Name) {
        let (last, alias) = match tree {
            UseTree::Path(step) => {
                path.push(step.ident.to_string());
                return self.add_use(&step.tree, path);
            }
            UseTree::Group(group) => {
                return group.items.iter().for_each(|tree| self.add_use(tree, path.clone()));
            }
            UseTree::Glob(_) => return self.globs.push(path),
            UseTree::Name(name) => (&name.ident, None),
            UseTree::Rename(rename) => (&rename.ident, Some(rename.rename.to_string())),
        };
        path.extend((last != "self").then(|| last.to_string()));
        self.imported.extend(alias.or(path.last().cloned()).map(|name| (name, path.clone())));
        self.paths.push(path);
    }

    /// Looks at tokens, so as to see into macros. `$crate` is for the macro's user to import.
    fn add_paths(&mut self, tokens: TokenStream) {
        let (mut path, mut colons) = (Name::new(), 0);
        for token in tokens.into_iter().map(Some).chain([None]) {
            match &token {
                Some(TokenTree::Punct(mark))
                    if mark.as_char() == ':'
                        && (colons == 1 || mark.spacing() == Spacing::Joint) =>
                {
                    colons += 1
                }
                Some(TokenTree::Ident(word)) if colons == 2 || path == ["$"] => {
                    path.push(word.to_string());
                    colons = 0;
                }
                _ => {
                    let ended = std::mem::take(&mut path);
                    self.paths.extend(Some(ended).filter(|path| path.len() > 1));
                    colons = 0;
                    match token {
                        Some(TokenTree::Group(group)) => self.add_paths(group.stream()),
                        Some(TokenTree::Ident(word)) => path.push(word.to_string()),
                        Some(TokenTree::Punct(mark)) if mark.as_char() == '$' => {
                            path.push("$".into())
                        }
                        _ => {}
                    }
                }
            }
        }
    }
}

struct Crate(BTreeMap<Name, Scope>);

impl Crate {
    fn new(modules: &[Module]) -> Self {
        let mut scopes = BTreeMap::<Name, Scope>::new();
        for module in modules {
            let scope = scopes.entry(module.name.clone()).or_default();
            scope.file = module.name[..module.file_depth].into();
            module.items.iter().for_each(|item| scope.add_item(item));
        }
        Self(scopes)
    }

    /// What a path in module `from` names, unless that is outside the crate. A function may have the
    /// name of a module, and `wants_module` says which is meant.
    fn resolve(
        &self,
        from: &Name,
        path: &[String],
        wants_module: bool,
        chain: usize,
    ) -> Option<Target> {
        let mut here = from.clone();
        for (index, step) in path.iter().enumerate() {
            match step.as_str() {
                "crate" => here.clear(),
                "super" => _ = here.pop(),
                "self" => {}
                _ => match self.look_up(&here, step, wants_module || index + 1 < path.len(), chain)
                {
                    Some(Target::Module(module)) => here = module,
                    None if index > 0 => return self.unlisted(here, &path[index..]),
                    found => return found,
                },
            }
        }
        Some(Target::Module(here))
    }

    /// What a path leads to from a module in which no item or import has its first name.
    fn unlisted(&self, module: Name, path: &[String]) -> Option<Target> {
        let (scope, name) = (&self.0[&module], &path[0]);
        let is_foreign =
            !scope.globs.is_empty() || scope.imported.iter().any(|(alias, _)| alias == name);
        let is_test_module = path.len() > 1 && name.starts_with(char::is_lowercase);
        if is_foreign || is_test_module {
            return None;
        }
        // An exported macro is named from the root. Anything else, a macro has defined here.
        let exporter =
            self.0.iter().find(|(_, other)| module.is_empty() && other.defined.contains(name));
        Some(Target::Item(exporter.map_or(module, |(name, _)| name.clone())))
    }

    fn look_up(
        &self,
        module: &Name,
        name: &str,
        wants_module: bool,
        chain: usize,
    ) -> Option<Target> {
        let scope = self.0.get(module).filter(|_| chain < LONGEST_CHAIN)?;
        let child =
            Some([&module[..], &[name.into()]].concat()).filter(|child| self.0.contains_key(child));
        if wants_module && child.is_some() {
            return child.map(Target::Module);
        }
        if scope.defined.contains(name) {
            return Some(Target::Item(module.clone()));
        }
        let mut imports =
            scope.imported.iter().filter(|(alias, path)| alias == name && path[..] != [name]);
        let is_inner = |glob: &&Name| {
            glob[0] != name && ["crate", "super", "self"].contains(&&*glob[0])
                || self.0.contains_key(&[&module[..], &glob[..1]].concat())
        };
        let through_glob = |glob: &Name| match self.resolve(module, glob, true, chain + 1)? {
            Target::Module(source) => self.look_up(&source, name, wants_module, chain + 1),
            Target::Item(_) => None,
        };
        imports
            .find_map(|(_, path)| self.resolve(module, path, wants_module, chain + 1))
            .or(child.map(Target::Module))
            .or_else(|| scope.globs.iter().filter(is_inner).find_map(through_glob))
    }

    /// The imports between files.
    fn graph(&self) -> Graph {
        let mut graph = Graph::new();
        for (name, scope) in &self.0 {
            let paths = scope.paths.iter().map(|path| (path, false));
            for (path, is_glob) in paths.chain(scope.globs.iter().map(|glob| (glob, true))) {
                let target = match self.resolve(name, path, is_glob, 0) {
                    Some(Target::Item(module)) => module,
                    Some(Target::Module(module)) if is_glob => module,
                    _ => continue,
                };
                let file = &self.0[&target].file;
                if *file != scope.file {
                    let edges = graph.entry(scope.file.clone()).or_default();
                    edges.entry(file.clone()).or_insert_with(|| path.join("::"));
                }
            }
        }
        graph
    }
}

/// The same imports, as between the children of the innermost folder that holds both ends. That
/// folder's own file stands among its children as `self`.
fn between_siblings(files: &Graph) -> Graph {
    let mut graph = Graph::new();
    for (from, (to, why)) in
        files.iter().flat_map(|(from, edges)| edges.iter().map(move |e| (from, e)))
    {
        let shared = from.iter().zip(to).take_while(|(a, b)| a == b).count();
        let child = |name: &Name| {
            [&name[..shared], &[name.get(shared).map_or("self", |own| own).into()]].concat()
        };
        let why = format!("{why} in {}", shown(from));
        graph.entry(child(from)).or_default().entry(child(to)).or_insert(why);
    }
    graph
}

fn shown(name: &Name) -> String {
    [&["crate".into()], &name[..]].concat().join("::")
}

/// The shortest way from `start` back to it.
fn circle_through<'a>(graph: &'a Graph, start: &'a Name) -> Option<Vec<&'a Name>> {
    let (mut ways, mut seen) = (VecDeque::from([vec![start]]), BTreeSet::new());
    while let Some(way) = ways.pop_front() {
        for next in graph.get(way[way.len() - 1]).into_iter().flat_map(BTreeMap::keys) {
            let longer = [&way[..], &[next]].concat();
            if next == start {
                return Some(longer);
            } else if seen.insert(next) {
                ways.push_back(longer);
            }
        }
    }
    None
}

/// Describes circles in the crate whose `lib.rs` or `main.rs` is `root`: enough of them to name every
/// file or folder that is in one.
pub fn circles(root: &Path) -> Result<Vec<String>> {
    // A circle of files is one of siblings too, in the innermost folder that holds it all.
    let graph = between_siblings(&Crate::new(&modules::load(root)?).graph());
    let (mut named, mut found) = (BTreeSet::new(), Vec::new());
    for start in graph.keys() {
        if let Some(circle) = circle_through(&graph, start).filter(|_| !named.contains(start)) {
            let steps = circle
                .windows(2)
                .map(|pair| format!("\n  -> {} ({})", shown(pair[1]), graph[pair[0]][pair[1]]));
            found.push(shown(start) + &steps.collect::<String>());
            named.extend(circle);
        }
    }
    Ok(found)
}

#[cfg(test)]
mod tests {
    fn count(files: &[(&str, &str)]) -> usize {
        let sh = xshell::Shell::new().unwrap();
        let directory = sh.create_temp_dir().unwrap();
        for (name, text) in files {
            sh.write_file(directory.path().join(name), text).unwrap();
        }
        super::circles(&directory.path().join("lib.rs")).unwrap().len()
    }

    /// `a` uses `b`, whose text is given.
    fn with(b: &str) -> usize {
        let root = "mod a; mod b; pub use a::{A as Renamed, a}; pub use b::*; pub use core::mem;";
        count(&[
            ("lib.rs", root),
            ("a.rs", "use crate::B; pub struct A; pub fn a() {}"),
            ("b.rs", &format!("pub struct B; {b}")),
        ])
    }

    #[test]
    fn any_way_of_naming_an_item_closes_a_circle() {
        for text in [
            "use crate::a::A;",
            "use super::{Renamed as R};",
            "use crate::a::*;",
            "fn f(_: crate::Renamed) {}",
            "fn f() { use crate::a; a(); }",
            "use crate::a::{self as other}; fn f() { m!(other::A); }",
            "mod inner { type T = super::super::a::A; }",
            "cfg_if::cfg_if! { if #[cfg(unix)] {} else { use crate::Renamed; } }",
            "#[cfg(any(unix, test, windows))] use crate::Renamed;",
        ] {
            assert_eq!(with(text), 1, "{text}");
        }
    }

    #[test]
    fn tests_comments_and_other_crates_do_not() {
        for text in [
            "#[cfg(all(test, not(loom)))] mod tests { use crate::Renamed; }",
            "/// [`crate::Renamed`]\nfn f() {}",
            "use crate::mem::swap;",
            "use crate::tests::Fixture;",
            "macro_rules! m { () => { $crate::Renamed } }",
        ] {
            assert_eq!(with(text), 0, "{text}");
        }
    }

    #[test]
    fn a_parent_and_its_child_or_two_folders_can_be_a_circle() {
        assert_eq!(
            count(&[
                ("lib.rs", "mod a; pub use a::A; struct P;"),
                ("a.rs", "pub struct A(crate::P);")
            ]),
            1
        );
        let folders = [
            ("lib.rs", "mod a; #[cfg_attr(unix, path = \"x.rs\")] mod b;"),
            ("a/mod.rs", "pub mod high; pub mod low;"),
            ("a/high.rs", "use crate::b::B;"),
            ("a/low.rs", "pub struct L;"),
            ("x.rs", "pub struct B(crate::a::low::L);"),
        ];
        assert_eq!(count(&folders), 1);
    }
}
