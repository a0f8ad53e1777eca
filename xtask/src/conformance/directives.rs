//! The `{ dg-... }` comments by which GCC's tests say how they are built and judged.

use anyhow::{Result, bail};

/// What a selector can ask about.
pub(super) struct Target<'a> {
    /// The GNU triplet.
    pub(super) triplet: &'a str,
    /// The effective-target keywords that hold.
    pub(super) facts: &'a [&'a str],
}

/// How to run a test.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Recipe {
    pub(super) flags: Vec<String>,
    pub(super) sources: Vec<String>,
    pub(super) env: Vec<(String, String)>,
    /// A regular expression for its output.
    pub(super) output: String,
    /// The file beside it that has its exact output.
    pub(super) output_file: Option<String>,
    pub(super) should_fail: bool,
}

/// Splits Tcl words, up to a closing brace. Braces keep their text, and quotes take escapes.
fn words(text: &str) -> Vec<String> {
    let (mut words, mut chars) = (Vec::new(), text.chars().peekable());
    while let Some(first) = chars.find(|c| !c.is_whitespace()).filter(|&c| c != '}') {
        let mut word = String::new();
        match first {
            '{' => {
                let mut depth = 1;
                word.extend(chars.by_ref().take_while(|&c| {
                    depth += i32::from(c == '{') - i32::from(c == '}');
                    depth > 0
                }));
            }
            '"' => {
                while let Some(c) = chars.next().filter(|&c| c != '"') {
                    word.extend(match if c == '\\' { chars.next() } else { None } {
                        Some('n') => Some('\n'),
                        Some('r') => Some('\r'),
                        escaped => escaped.or(Some(c)),
                    });
                }
            }
            _ => {
                word.push(first);
                word.extend(std::iter::from_fn(|| {
                    chars.next_if(|&c| !c.is_whitespace() && c != '}')
                }));
            }
        }
        words.push(word);
    }
    words
}

impl Target<'_> {
    fn holds(&self, selector: &str) -> bool {
        self.holds_words(&words(selector))
    }

    fn holds_words(&self, words: &[String]) -> bool {
        match &*words.iter().map(String::as_str).collect::<Vec<_>>() {
            ["target", ..] => self.holds_words(&words[1..]),
            ["!", inner] => !self.holds(inner),
            [left, "&&", ..] => self.holds(left) && self.holds_words(&words[2..]),
            [left, "||", ..] => self.holds(left) || self.holds_words(&words[2..]),
            any => any.iter().any(|word| match word {
                _ if word.contains(' ') => self.holds(word),
                _ if word.contains('*') => {
                    let pattern = format!("^{}$", word.replace('?', ".").replace('*', ".*"));
                    regex_lite::Regex::new(&pattern).is_ok_and(|glob| glob.is_match(self.triplet))
                }
                _ => self.facts.contains(word),
            }),
        }
    }

    /// Reads a test. The error says why it is not one to run here.
    pub(super) fn recipe(&self, source: &str) -> Result<Recipe> {
        let mut recipe = Recipe { flags: vec!["-O2".into()], ..Recipe::default() };
        let mut additional = Vec::new();
        for line in source.lines() {
            let Some(at) = line.find("dg-").filter(|&at| line[..at].trim_end().ends_with('{'))
            else {
                continue;
            };
            let words = words(&line[at..]);
            let word = |index: usize| words.get(index).map_or("", String::as_str);
            let applies = !word(2).starts_with([' ', 't']) || self.holds(word(2));
            let list = || word(1).split_whitespace().map(String::from);
            match word(0) {
                "dg-do" if word(1) != "run" => bail!("it is not run"),
                "dg-do" if !applies => bail!("it is for {}", word(2).trim()),
                "dg-require-effective-target" if !self.holds(word(1)) => {
                    bail!("it needs {}", word(1))
                }
                // One that is skipped only at some levels of optimisation runs at -O2.
                "dg-skip-if" if words.len() < 4 && self.holds(word(2)) => {
                    bail!("the suite skips it")
                }
                "dg-options" if applies => recipe.flags = list().collect(),
                "dg-additional-options" if applies => additional.extend(list()),
                "dg-additional-sources" if applies => recipe.sources.extend(list()),
                "dg-set-target-env-var" => recipe.env.push((word(1).into(), word(2).into())),
                "dg-output" if applies => recipe.output += word(1),
                "dg-output-file" if applies => recipe.output_file = Some(word(1).into()),
                "dg-shouldfail" => recipe.should_fail |= applies,
                _ => {}
            }
        }
        recipe.flags.extend(additional);
        // These only leave files behind, or are for devices.
        recipe.flags.retain(|flag| {
            !["-fdump-", "-foffload", "-save-temps"].iter().any(|f| flag.starts_with(f))
        });
        if !recipe.flags.iter().any(|flag| flag.starts_with("-O")) {
            recipe.flags.push("-O2".into());
        }
        Ok(recipe)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TARGET: Target<'_> = Target { triplet: "x86_64-pc-linux-gnu", facts: &["lp64", "c"] };

    #[test]
    fn options_follow_their_selectors() {
        let source = r#"/* { dg-do run { target { { i?86-*-* x86_64-*-* } && lp64 } } } */
            // { dg-additional-options "-std=c99 -fdump-tree-all" {target c } }
            // { dg-additional-options "-mavx" { target { ! lp64 } } }
            ! { dg-set-target-env-var OMP_PLACES "{0},{1}" }
            ! { dg-output "a\\.(\n|\r)" }"#;
        let recipe = TARGET.recipe(source).unwrap();
        assert_eq!(recipe.flags, ["-O2", "-std=c99"]);
        assert_eq!(recipe.env, [("OMP_PLACES".into(), "{0},{1}".into())]);
        assert_eq!(recipe.output, "a\\.(\n|\r)");
    }

    #[test]
    fn a_test_for_a_device_says_so() {
        let error = TARGET.recipe("/* { dg-require-effective-target offload_device } */");
        assert_eq!(error.unwrap_err().to_string(), "it needs offload_device");
    }
}
