//! What `find` finds, as paths with holes that stand for at least as much.

use crate::args::among;
use crate::text::{HOLE, Text, spaced};

const MOST: usize = 8;

/// A line for each start and each name that is searched for.
pub fn found_by(words: &[Text]) -> Text {
    let words = &words[words.iter().take_while(|word| among(word, "-H -L -P -E -x")).count()..];
    let is_start = |word: &&Text| !word.starts_with('-') && !among(word, "( !");
    let (starts, tests) = words.split_at(words.iter().take_while(is_start).count());
    let names = names(tests);
    if starts.len() > MOST || names.len() > MOST || spaced(words).len() > 4096 {
        return Text::unknown();
    }
    let is_flat = tests.windows(2).any(|pair| &*pair[0] == "-maxdepth" && &*pair[1] == "1");
    let here = [Text::from(".")];
    let starts = if starts.is_empty() { &here } else { starts };
    let line = |start: &str, name: &Option<String>| match name {
        Some(name) if is_flat => format!("{start}/{name}"),
        Some(name) => format!("{start}/{HOLE}/{name}"),
        None => format!("{start}/{HOLE}"),
    };
    let lines = starts.iter().flat_map(|start| names.iter().map(|name| line(start, name)));
    lines.collect::<Vec<_>>().join("\n").into()
}

/// Whether these tests leave `-delete` only what is empty. It removes no folder that is not.
pub fn finds_only_empty(words: &[Text]) -> bool {
    let has_folders = words.windows(2).any(|pair| &*pair[0] == "-type" && &*pair[1] == "d");
    !words.iter().any(|word| among(word, "-o -or ! -not ,"))
        && (has_folders || words.iter().any(|word| &**word == "-empty"))
}

/// For each alternative, the name that it asks for.
fn names(tests: &[Text]) -> Vec<Option<String>> {
    let negates = |word: &Text| among(word, "! -not");
    if tests.windows(2).any(|pair| negates(&pair[0]) && &*pair[1] == "(") {
        return vec![None];
    }
    // What comes before `-prune -o` is passed over.
    let pruned =
        tests.windows(2).rposition(|pair| &*pair[0] == "-prune" && among(&pair[1], "-o -or"));
    let name = |tests: &[Text]| {
        let is_name = |at: &usize| {
            among(&tests[*at], "-name -iname") && !tests[..*at].last().is_some_and(negates)
        };
        let at = (0..tests.len()).find(is_name)?;
        as_shell_pattern(tests.get(at + 1)?, &*tests[at] == "-iname")
    };
    tests[pruned.map_or(0, |at| at + 2)..].split(|word| among(word, "-o -or")).map(name).collect()
}

/// A `*` at the start of find's patterns matches a dot too, as a hole does.
fn as_shell_pattern(name: &str, any_case: bool) -> Option<String> {
    let name = name.strip_prefix('*').map_or(name.to_owned(), |rest| format!("{HOLE}{rest}"));
    let either_case = |c: char| match c.is_ascii_alphabetic() {
        true => format!("[{}{}]", c.to_ascii_lowercase(), c.to_ascii_uppercase()),
        false => c.to_string(),
    };
    match any_case {
        true => (!name.contains('[')).then(|| name.chars().map(either_case).collect()),
        false => Some(name),
    }
}
