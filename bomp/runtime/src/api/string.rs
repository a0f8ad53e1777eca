//! The parallel methods of strings.

use super::iter::{Copied, IntoParallelRefIterator, Iter, ParallelIterator, Pieces};

/// Parallel iterators over the pieces of a string. Each gives what the standard method of its name does.
pub trait ParallelString {
    /// The string.
    fn as_parallel_string(&self) -> &str;

    /// Its bytes.
    fn par_bytes(&self) -> Copied<Iter<'_, u8>> {
        self.as_parallel_string().as_bytes().par_iter().copied()
    }

    /// Its characters.
    fn par_chars(&self) -> impl ParallelIterator<Item = char> {
        Pieces {
            text: self.as_parallel_string(),
            is_cut: |_| true,
            pieces: |text, _| str::chars(text),
        }
    }

    /// Its lines, without their endings.
    fn par_lines(&self) -> impl ParallelIterator<Item = &str> {
        let text = self.as_parallel_string();
        let is_cut = |index: usize| text.as_bytes()[index - 1] == b'\n';
        Pieces { text, is_cut, pieces: |text, _| str::lines(text) }
    }

    /// Its words.
    fn par_split_whitespace(&self) -> impl ParallelIterator<Item = &str> {
        let text = self.as_parallel_string();
        let is_cut = |index: usize| text[index..].starts_with(char::is_whitespace);
        Pieces { text, is_cut, pieces: |text, _| str::split_whitespace(text) }
    }

    /// What is between its separators, which are a `char` or those for which a function holds.
    fn par_split<S: Separator>(&self, separator: S) -> impl ParallelIterator<Item = &str> {
        let (text, is_separator) = (self.as_parallel_string(), move |c| separator.matches(c));
        let is_cut = move |index: usize| text[index..].starts_with(is_separator);
        // A cut is just before a separator, and the piece that ends there belongs to the part before.
        let pieces =
            move |text, is_start: bool| str::split(text, is_separator).skip((!is_start).into());
        Pieces { text, is_cut, pieces }
    }
}

impl ParallelString for str {
    fn as_parallel_string(&self) -> &str {
        self
    }
}

/// Other crates cannot name this trait, so cannot implement it.
#[diagnostic::on_unimplemented(
    message = "a separator is a `char`, or a `Fn(char) -> bool` that is `Copy`"
)]
pub trait Separator: Copy + Sync {
    fn matches(self, character: char) -> bool;
}

impl Separator for char {
    fn matches(self, character: char) -> bool {
        self == character
    }
}

impl<F: Fn(char) -> bool + Copy + Sync> Separator for F {
    fn matches(self, character: char) -> bool {
        self(character)
    }
}
