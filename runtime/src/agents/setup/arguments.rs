//! A program's own arguments, read just far enough to find an option or drop a prompt.

use crate::Bytes;

/// Which of a program's options take values. Each is a list of names with spaces between, and any
/// other option takes none.
#[derive(Clone, Copy, Debug, Default)]
pub struct Syntax {
    /// Those that take the next word.
    pub one: &'static str,
    /// Those that take the next word, unless it is an option.
    pub optional: &'static str,
    /// Those that take all words up to the next option.
    pub many: &'static str,
}

/// Arguments, in order: each option with its values, and each other word alone. Names are given as
/// in [`Syntax`].
#[derive(Clone, Debug, Default)]
pub struct Arguments(Vec<Argument>);

#[derive(Clone, Debug)]
struct Argument {
    /// Its name, if it is an option.
    option: Option<String>,
    words: Vec<Bytes>,
}

impl Arguments {
    pub(super) fn read(words: &[Bytes], syntax: Syntax) -> Self {
        let is_value = |word: &&Bytes| !word.0.starts_with(b"-") || word.0 == b"-";
        let (mut words, mut all, mut has_options) = (words.iter().peekable(), Vec::new(), true);
        while let Some(word) = words.next() {
            let text = word.as_os_str().to_string_lossy();
            let mut argument = Argument { option: None, words: vec![word.clone()] };
            if has_options && !is_value(&word) {
                has_options = text != "--";
                argument.option = text.split('=').next().map(String::from);
                let values = &mut argument.words;
                if is_among(&text, syntax.one) {
                    values.extend(words.next().cloned());
                } else if is_among(&text, syntax.optional) {
                    values.extend(words.next_if(is_value).cloned());
                } else if is_among(&text, syntax.many) {
                    values.extend(std::iter::from_fn(|| words.next_if(is_value)).cloned());
                }
            }
            all.push(argument);
        }
        Self(all)
    }

    /// The first of these options that is there.
    pub fn find(&self, names: &str) -> Option<&str> {
        self.0.iter().filter_map(|it| it.option.as_deref()).find(|name| is_among(name, names))
    }

    /// The values of these options, in order.
    pub fn values(&self, names: &str) -> Vec<String> {
        let values = self.0.iter().filter(|it| it.is_one_of(names)).flat_map(|it| {
            let texts = it.words.iter().map(|word| word.as_os_str().to_string_lossy());
            let attached = texts.clone().next().and_then(|it| Some(it.split_once('=')?.1.into()));
            attached.into_iter().chain(texts.skip(1).map(String::from))
        });
        values.collect()
    }

    /// The first word that is no option, if it is one of these.
    pub fn subcommand(&self, names: &str) -> Option<&str> {
        let first = self.0.iter().find(|it| it.option.is_none())?;
        first.words[0].as_os_str().to_str().filter(|word| is_among(word, names))
    }

    /// Takes these options out, with their values.
    pub fn remove(&mut self, names: &str) {
        self.0.retain(|it| !it.is_one_of(names));
    }

    /// Takes out every word that is no option, such as a first prompt.
    pub fn remove_plain_words(&mut self) {
        self.0.retain(|it| it.option.as_ref().is_some_and(|name| name != "--"));
    }

    /// Puts `words` before all others.
    pub fn prepend(&mut self, words: impl IntoIterator<Item = impl Into<Bytes>>) {
        self.0.insert(0, Argument::added(words));
    }

    /// Puts `words` after all others.
    pub fn append(&mut self, words: impl IntoIterator<Item = impl Into<Bytes>>) {
        self.0.push(Argument::added(words));
    }

    pub(super) fn into_words(self) -> impl Iterator<Item = Bytes> {
        self.0.into_iter().flat_map(|argument| argument.words)
    }
}

impl Argument {
    fn added(words: impl IntoIterator<Item = impl Into<Bytes>>) -> Self {
        Self { option: Some(String::new()), words: words.into_iter().map(Into::into).collect() }
    }

    fn is_one_of(&self, names: &str) -> bool {
        self.option.as_ref().is_some_and(|name| is_among(name, names))
    }
}

/// Whether `word` is one of `names`, which have white space between them.
pub(in crate::agents) fn is_among(word: &str, names: &str) -> bool {
    names.split_whitespace().any(|name| name == word)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prompt_is_told_from_the_values_of_options() {
        let syntax = Syntax { one: "-m --model", optional: "-r", many: "--dirs" };
        let line = "-m -x first --model=y -r --dirs a b -v second -r id -- -m third";
        let mut read = Arguments::read(&Vec::from_iter(line.split(' ').map(Bytes::from)), syntax);
        assert_eq!(read.values("-m --model --dirs"), ["-x", "y", "a", "b"]);
        assert_eq!((read.subcommand("first"), read.subcommand("second")), (Some("first"), None));
        read.remove_plain_words();
        read.remove("-r");
        let words = Vec::from_iter(read.into_words().map(|word| word.0));
        assert_eq!(words.join(&b' '), b"-m -x --model=y --dirs a b -v");
    }
}
