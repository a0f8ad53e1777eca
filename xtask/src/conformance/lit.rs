//! The comments by which LLVM's tests say where they apply and how they are run.

use anyhow::{Result, bail};

/// The text after each `KEYWORD:`, with continued lines joined.
fn lines(source: &str, keyword: &str) -> Vec<String> {
    let (mut found, mut is_continued) = (Vec::<String>::new(), false);
    for text in source.lines().filter_map(|line| Some(line.split_once(keyword)?.1.trim())) {
        let own = text.trim_end_matches('\\');
        match found.last_mut().filter(|_| is_continued) {
            Some(last) => *last += own,
            None => found.push(own.into()),
        }
        is_continued = own.len() < text.len();
    }
    found
}

/// The conditions in the lists after a keyword, and whether each holds.
fn conditions(source: &str, keyword: &str, features: &[&str]) -> Vec<(String, bool)> {
    let has = |word: &str| match word.trim().strip_prefix('!') {
        Some(feature) => !features.contains(&feature.trim()),
        None => ["*", "true"].contains(&word.trim()) || features.contains(&word.trim()),
    };
    let holds = |text: &str| text.split("||").any(|all| all.split("&&").all(has));
    let lists = lines(source, keyword).join(",");
    let items = lists.split(',').map(str::trim).filter(|text| !text.is_empty());
    items.map(|text| (text.into(), holds(text))).collect()
}

/// A test's shell script, with each `%name` replaced in the order given. The error says why it is not one
/// to run here.
pub(super) fn script(source: &str, features: &[&str], names: &[(&str, String)]) -> Result<String> {
    let first = |keyword, wanted| {
        conditions(source, keyword, features).into_iter().find(|(_, holds)| *holds == wanted)
    };
    if let Some((condition, _)) = first("REQUIRES:", false) {
        bail!("it needs {condition}");
    }
    if let Some((condition, _)) = first("UNSUPPORTED:", true) {
        bail!("it is not for {condition}");
    }
    if first("XFAIL:", true).is_some() {
        bail!("the suite expects it to fail");
    }
    let commands = lines(source, "RUN:").into_iter().map(|line| format!("{{ {line}; }} || exit\n"));
    Ok(names
        .iter()
        .fold(commands.collect(), |text: String, (name, value)| text.replace(name, value)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn continued_lines_are_one_command() {
        let source =
            "// RUN: %cc %s && \\\n// RUN: env A=1 %t\n// RUN: %t 2\n// UNSUPPORTED: gcc, icc";
        let names = [("%cc", "clang %t".into()), ("%s", "a.c".into()), ("%t", "a".into())];
        let expected = "{ clang a a.c && env A=1 a; } || exit\n{ a 2; } || exit\n";
        assert_eq!(script(source, &["clang"], &names).unwrap(), expected);
    }

    #[test]
    fn a_test_for_another_setting_says_so() {
        let why = |source| script(source, &["clang", "linux"], &[]).unwrap_err().to_string();
        assert_eq!(why("// REQUIRES: linux, ompt"), "it needs ompt");
        assert_eq!(why("// UNSUPPORTED: gcc, clang && !aix"), "it is not for clang && !aix");
        assert_eq!(why("// XFAIL: *"), "the suite expects it to fail");
    }
}
