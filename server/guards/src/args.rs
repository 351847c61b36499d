//! Reads other programs' arguments, knowing only which of their options take a value.

use crate::text::Text;

/// No program has more options in one word; what follows is a value or nonsense.
pub const MOST_LETTERS: usize = 64;

/// A command line taken apart. Lists of options are written as one string: `"-m --message"`.
#[derive(Debug, Default)]
pub struct Args<'a> {
    options: Vec<(Name<'a>, Option<&'a str>)>,
    /// The lists in which an abbreviation is looked up.
    known: [&'a str; 2],
    pub operands: Vec<&'a str>,
    /// How many operands came before `--`, if there is one.
    pub before_dashes: Option<usize>,
}

#[derive(Clone, Copy, Debug)]
enum Name<'a> {
    Short(char),
    Long(&'a str),
}

impl Name<'_> {
    fn is_among(self, list: &str) -> bool {
        list.split(' ').any(|listed| match self {
            Name::Long(name) => listed == name,
            Name::Short(letter) => listed.chars().eq(['-', letter]),
        })
    }
}

impl<'a> Args<'a> {
    /// For a program that takes options anywhere. Those in `valued` take a value.
    pub fn parse(words: &'a [Text], valued: &str) -> Args<'a> {
        Args::default().read(words, valued)
    }

    /// As [`Args::parse`], for a program that takes any unique start of a long option, as git and
    /// GNU's do. `flags` are those without a value that matter, and any whose name starts another's.
    pub fn abbreviating(words: &'a [Text], valued: &'a str, flags: &'a str) -> Args<'a> {
        Args { known: [valued, flags], ..Args::default() }.read(words, valued)
    }

    fn read(mut self, mut words: &'a [Text], valued: &str) -> Args<'a> {
        loop {
            let rest = self.read_options(words, valued);
            match rest.split_first() {
                Some((operand, rest)) if self.before_dashes.is_none() => {
                    self.operands.push(operand);
                    words = rest;
                }
                _ => {
                    self.operands.extend(rest.iter().map(|word| &**word));
                    return self;
                }
            }
        }
    }

    /// For a program whose options end at the first operand. Also returns the words from there on.
    pub fn leading(words: &'a [Text], valued: &str) -> (Args<'a>, &'a [Text]) {
        let mut args = Args::default();
        let rest = args.read_options(words, valued);
        (args, rest)
    }

    fn read_options(&mut self, mut words: &'a [Text], valued: &str) -> &'a [Text] {
        while let Some(word) = words.first().filter(|word| word.len() > 1 && word.starts_with('-'))
        {
            words = &words[1..];
            if &**word == "--" {
                self.before_dashes = Some(self.operands.len());
                break;
            }
            self.read_option(word, valued);
            if let Some((name, value @ None)) = self.options.last_mut()
                && name.is_among(valued)
            {
                *value = words.split_off_first().map(|word| &**word);
            }
        }
        words
    }

    fn read_option(&mut self, word: &'a str, valued: &str) {
        if word.starts_with("--") {
            let (name, value) = word.split_once('=').map_or((word, None), |(n, v)| (n, Some(v)));
            return self.options.push((Name::Long(self.in_full(name)), value));
        }
        for (at, letter) in word.char_indices().skip(1).take(MOST_LETTERS) {
            let rest = &word[at + letter.len_utf8()..];
            let value =
                Some(rest).filter(|r| !r.is_empty() && Name::Short(letter).is_among(valued));
            self.options.push((Name::Short(letter), value));
            if value.is_some() {
                break;
            }
        }
    }

    fn in_full(&self, name: &'a str) -> &'a str {
        let known = self.known.into_iter().flat_map(|list| list.split(' '));
        let mut candidates = known.filter(|known| known.starts_with(name));
        match (candidates.next(), candidates.next()) {
            (Some(only), None) => only,
            _ => name,
        }
    }

    pub fn count(&self, names: &str) -> usize {
        self.options.iter().filter(|(name, _)| name.is_among(names)).count()
    }

    pub fn is_dry_run(&self) -> bool {
        self.has("-n --dry-run") && !self.has("--no-dry-run")
    }

    pub fn has(&self, names: &str) -> bool {
        self.options.iter().any(|(name, _)| name.is_among(names))
    }

    pub fn has_only(&self, names: &str) -> bool {
        self.options.iter().all(|(name, _)| name.is_among(names))
    }

    pub fn values(&self, names: &str) -> impl Iterator<Item = &'a str> {
        self.options.iter().filter(|(name, _)| name.is_among(names)).filter_map(|(_, value)| *value)
    }

    /// The last value given, which is the one that programs use.
    pub fn value(&self, names: &str) -> Option<&'a str> {
        self.values(names).last()
    }
}

/// Whether `word` is one of the space-separated `list`.
pub fn among(word: &str, list: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

/// A program's name without its folder or Windows extension.
pub fn program_name(word: &str) -> &str {
    let name = word.rsplit(['/', '\\']).next().unwrap_or(word);
    [".exe", ".cmd"].iter().find_map(|extension| name.strip_suffix(extension)).unwrap_or(name)
}
