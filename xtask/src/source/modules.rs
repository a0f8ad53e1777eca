//! The modules of a crate, for every target and feature, without those that only tests have.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use proc_macro2::{Delimiter, TokenTree};
use quote::ToTokens;
use syn::parse::{ParseStream, Parser};
use syn::{Attribute, Item};

/// One module. Where `cfg` chooses among several files, each is a module of the same name.
pub(super) struct Module {
    /// Its path from the crate's root.
    pub(super) name: Vec<String>,
    /// How much of that is the name of the file's own module.
    pub(super) file_depth: usize,
    pub(super) file: PathBuf,
    /// Its items other than modules, with those in `cfg_if!` among them.
    pub(super) items: Vec<Item>,
}

/// Reads the crate whose `lib.rs` or `main.rs` is `root`.
pub(super) fn load(root: &Path) -> Result<Vec<Module>> {
    let mut modules = Vec::new();
    load_file(root, Vec::new(), &root.with_file_name(""), &mut modules)?;
    Ok(modules)
}

fn load_file(
    file: &Path,
    name: Vec<String>,
    directory: &Path,
    all: &mut Vec<Module>,
) -> Result<()> {
    let parse = || anyhow::Ok(syn::parse_file(&std::fs::read_to_string(file)?)?);
    let items = parse().with_context(|| format!("cannot parse {}", file.display()))?.items;
    add(Module { file_depth: name.len(), name, file: file.into(), items }, directory, all)
}

/// Adds a module and its children, whose files are in `directory`.
fn add(mut module: Module, directory: &Path, all: &mut Vec<Module>) -> Result<()> {
    let mut pending = std::mem::take(&mut module.items);
    pending.reverse();
    while let Some(item) = pending.pop() {
        match item {
            _ if is_for_tests(&item) => {}
            Item::Macro(call) if call.mac.path.segments.iter().any(|s| s.ident == "cfg_if") => {
                for token in call.mac.tokens.into_iter().collect::<Vec<_>>().into_iter().rev() {
                    match token {
                        TokenTree::Group(arm) if arm.delimiter() == Delimiter::Brace => {
                            pending.extend(
                                syn::parse2::<syn::File>(arm.stream())?.items.into_iter().rev(),
                            );
                        }
                        _ => {}
                    }
                }
            }
            Item::Mod(child) => {
                let own = directory.join(child.ident.to_string().trim_start_matches("r#"));
                let name = [&module.name[..], &[child.ident.to_string()]].concat();
                if let Some((_, items)) = child.content {
                    let (file_depth, file) = (module.file_depth, module.file.clone());
                    add(Module { name, file_depth, file, items }, &own, all)?;
                    continue;
                }
                let chosen: Vec<String> = child.attrs.iter().filter_map(path_attribute).collect();
                for file in chosen.iter().map(|path| module.file.with_file_name(path)) {
                    load_file(&file, name.clone(), &file.with_file_name(""), all)?;
                }
                if chosen.is_empty() {
                    let file = Some(own.with_extension("rs")).filter(|file| file.exists());
                    load_file(&file.unwrap_or_else(|| own.join("mod.rs")), name, &own, all)?;
                }
            }
            _ => module.items.push(item),
        }
    }
    all.push(module);
    Ok(())
}

/// What is in an attribute, with no spaces.
fn text(attribute: &Attribute) -> String {
    attribute.meta.to_token_stream().to_string().replace(' ', "")
}

fn path_attribute(attribute: &Attribute) -> Option<String> {
    let text = text(attribute);
    let path = text.strip_prefix("path=\"").or_else(|| Some(text.split_once(",path=\"")?.1))?;
    Some(path.split_once('"')?.0.into())
}

/// Whether an item is compiled only for tests or for loom.
pub(super) fn is_for_tests(item: &impl ToTokens) -> bool {
    let leading = |input: ParseStream<'_>| {
        let attributes = Attribute::parse_outer(input)?;
        input.parse::<proc_macro2::TokenStream>().map(|_| attributes)
    };
    leading.parse2(item.to_token_stream()).unwrap_or_default().iter().map(text).any(|text| {
        let all = text.strip_prefix("cfg(all(").and_then(|rest| rest.strip_suffix("))"));
        let terms =
            all.or_else(|| text.strip_prefix("cfg(")?.strip_suffix(')')).unwrap_or_default();
        // Only the terms outside any further parentheses must hold.
        let mut depth = 0;
        terms.split(',').any(|term| {
            let is_required = depth == 0 && ["test", "doctest", "loom"].contains(&term);
            depth = depth + term.matches('(').count() - term.matches(')').count();
            is_required
        })
    })
}
