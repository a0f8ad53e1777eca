//! Where a crate has a fence, or a memory ordering stronger than `Relaxed`.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use proc_macro2::Span;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::{Expr, Token};

use super::modules::{is_for_tests, load};

const STRONG: [&str; 4] = ["Acquire", "Release", "AcqRel", "SeqCst"];
/// The one fence that takes no ordering. Its callers are the sites, and not its body.
const PLAIN_FENCE: &str = "fence_after_update";
/// The constant that goes with it. It is `Relaxed`, except where its update stands for that fence.
const BEFORE_FENCE: &str = "BEFORE_FENCE";

/// One ordering or fence.
#[derive(Debug)]
pub(crate) struct Site {
    /// Its file, function and operation, as in `src/lock.rs Lock::release: store(Release)`, with a
    /// number after it if that is not the first such. Moving code within a file keeps it.
    pub(crate) name: String,
    /// `FILE:LINE:COLUMN:N`: the call as `#[track_caller]` sees it, and which of its orderings.
    pub(crate) location: String,
}

#[derive(Default)]
struct Finder {
    file: String,
    /// The enclosing type and functions.
    context: Vec<String>,
    counts: BTreeMap<String, usize>,
    sites: Vec<Site>,
}

/// The words of a path, from the last. Any other expression has none.
fn words(expression: &Expr) -> Vec<String> {
    let Expr::Path(path) = expression else { return Vec::new() };
    path.path.segments.iter().rev().map(|segment| segment.ident.to_string()).collect()
}

fn ordering(expression: &Expr) -> Option<String> {
    let words = words(expression);
    // Other enums have variants with these names.
    if words
        .get(1)
        .is_some_and(|owner| owner.starts_with(char::is_uppercase) && owner != "Ordering")
    {
        return None;
    }
    let word = words.first().map(|word| word.replace(BEFORE_FENCE, "Relaxed"));
    word.filter(|word| word == "Relaxed" || STRONG.contains(&word.as_str()))
}

impl Finder {
    fn add(&mut self, operation: &str, call: Span, index: usize) {
        let mut name = format!("{} {}: {operation}", self.file, self.context.join("::"));
        let count = self.counts.entry(name.clone()).or_default();
        *count += 1;
        if *count > 1 {
            name += &format!(" {count}");
        }
        let (line, column) = (call.start().line, call.start().column + 1);
        self.sites.push(Site { name, location: format!("{}:{line}:{column}:{index}", self.file) });
    }

    fn add_call(&mut self, function: &str, call: Span, arguments: &Punctuated<Expr, Token![,]>) {
        if function == PLAIN_FENCE {
            self.add(function, call, 0);
        }
        for (index, ordering) in arguments.iter().filter_map(ordering).enumerate() {
            if ordering != "Relaxed" {
                let which = if index == 0 { "" } else { "_, " };
                self.add(&format!("{function}({which}{ordering})"), call, index);
            }
        }
        arguments.iter().filter(|one| ordering(one).is_none()).for_each(|one| self.visit_expr(one));
    }

    fn within(&mut self, name: String, visit: impl FnOnce(&mut Self)) {
        self.context.push(name);
        visit(self);
        self.context.pop();
    }
}

impl<'ast> Visit<'ast> for Finder {
    fn visit_item_impl(&mut self, item: &'ast syn::ItemImpl) {
        let name = match &*item.self_ty {
            syn::Type::Path(own) => own.path.segments.last().map(|last| last.ident.to_string()),
            _ => None,
        };
        self.within(name.unwrap_or_default(), |this| visit::visit_item_impl(this, item));
    }

    fn visit_item_fn(&mut self, item: &'ast syn::ItemFn) {
        if item.sig.ident != PLAIN_FENCE {
            self.within(item.sig.ident.to_string(), |this| visit::visit_item_fn(this, item));
        }
    }

    fn visit_item_const(&mut self, item: &'ast syn::ItemConst) {
        if item.ident != BEFORE_FENCE {
            visit::visit_item_const(self, item);
        }
    }

    fn visit_impl_item_fn(&mut self, item: &'ast syn::ImplItemFn) {
        if !is_for_tests(item) {
            self.within(item.sig.ident.to_string(), |this| visit::visit_impl_item_fn(this, item));
        }
    }

    fn visit_expr(&mut self, expression: &'ast Expr) {
        match expression {
            Expr::MethodCall(call) => {
                self.visit_expr(&call.receiver);
                self.add_call(&call.method.to_string(), call.method.span(), &call.args);
            }
            Expr::Call(call) => {
                self.visit_expr(&call.func);
                self.add_call(
                    words(&call.func).first().map_or("", String::as_str),
                    call.func.span(),
                    &call.args,
                );
            }
            // One that reaches its call through a variable cannot be weakened, so no model catches it.
            _ => match ordering(expression).filter(|ordering| ordering != "Relaxed") {
                Some(ordering) => self.add(&ordering, expression.span(), 0),
                None => visit::visit_expr(self, expression),
            },
        }
    }

    fn visit_macro(&mut self, call: &'ast syn::Macro) {
        let arguments = call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated);
        arguments.unwrap_or_default().iter().for_each(|argument| self.visit_expr(argument));
    }
}

/// The sites of the crate whose root is the file `root` below `top`. They are named from `top`.
pub(crate) fn sites(top: &Path, root: &str) -> Result<Vec<Site>> {
    let mut finder = Finder::default();
    for module in load(&top.join(root))? {
        finder.file = module.file.strip_prefix(top)?.display().to_string();
        module.items.iter().for_each(|item| finder.visit_item(item));
    }
    Ok(finder.sites)
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_strong_ordering_and_fence_is_named_and_located() {
        let top = tempfile::tempdir().unwrap();
        let text = "impl A { fn f() {
a.store(b.load(Acquire), Relaxed);
assert!(a.compare_exchange(0, 1, Relaxed, Ordering::Acquire).is_ok());
fence(SeqCst); sync::fence_after_update(); fence(SeqCst);
let hidden = Release; raise(Event::Acquire(0), Step::Release);
} }
#[cfg(test)] fn g() { a.load(Acquire); }";
        std::fs::write(top.path().join("lib.rs"), text).unwrap();
        let sites = super::sites(top.path(), "lib.rs").unwrap();
        let found: Vec<_> =
            sites.iter().map(|site| (&site.name[7..], &site.location[7..])).collect();
        let expected = [
            ("A::f: load(Acquire)", "2:11:0"),
            ("A::f: compare_exchange(_, Acquire)", "3:11:1"),
            ("A::f: fence(SeqCst)", "4:1:0"),
            ("A::f: fence_after_update", "4:16:0"),
            ("A::f: fence(SeqCst) 2", "4:44:0"),
            ("A::f: Release", "5:14:0"),
        ];
        assert_eq!(found, expected);
    }
}
