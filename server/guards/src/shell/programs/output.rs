//! Programs whose output becomes part of a later command.

use std::path::Path;

use super::{Process, found_by};
use crate::args::{Args, among};
use crate::limits::MAX_BYTES;
use crate::paths;
use crate::text::{HOLE, Text, spaced};

pub fn run(name: &str, words: &[Text], process: &mut Process) {
    if process.state.stdout.is_none() && name != "mktemp" {
        return;
    }
    let operands = Args::leading(words, "").1;
    let line = match (name, operands) {
        ("echo", _) => return process.output = Some(echo(words)),
        ("printf", [format, values @ ..]) => return process.output = printf(format, values),
        ("cat", _) => return process.output = cat(words, process),
        ("find", _) => found_by(words),
        ("tr", [set]) if words.len() == 2 && among(set, r"\n \r \r\n [:space:]") => {
            return process.output = only_line(process).filter(|line| !line.contains(' '));
        }
        ("head" | "tail", _) if among(&spaced(words).replace(' ', ""), "-1 -n1") => {
            only_line(process).unwrap_or_else(Text::unknown)
        }
        ("pwd", _) => process.state.cwd().into(),
        ("which", [program]) => program.clone(),
        ("realpath" | "readlink", [path]) => {
            paths::real(&process.state.path(path)).as_path().into()
        }
        ("dirname", [path]) if path.known().is_some() => match Path::new(&**path).parent() {
            Some(parent) if parent != "" => parent.into(),
            _ => ".".into(),
        },
        ("mktemp", _) => mktemp(words, process),
        _ => return,
    };
    process.print_line(&line);
}

fn echo(words: &[Text]) -> Text {
    let options = words.iter().take_while(|word| among(word, "-n -e -E -ne -en")).count();
    let (args, text) = (Args::parse(&words[..options], ""), spaced(&words[options..]));
    let text = if args.has("-e") { unescaped(&text) } else { text.to_string() };
    (text + if args.has("-n") { "" } else { "\n" }).into()
}

fn unescaped(text: &str) -> String {
    let mut plain = String::new();
    for (position, piece) in text.split(r"\\").enumerate() {
        plain.extend((position > 0).then_some('\\'));
        plain.push_str(&piece.replace(r"\n", "\n").replace(r"\t", "\t"));
    }
    plain
}

/// Knows `%s` alone.
fn printf(format: &Text, values: &[Text]) -> Option<Text> {
    let format = unescaped(format);
    if format.len().saturating_mul(values.len()) > MAX_BYTES {
        return None;
    }
    let mut values = values.iter().peekable();
    let mut output = Text::default();
    loop {
        for (position, piece) in format.split("%s").enumerate() {
            if let Some(value) = values.next_if(|_| position > 0) {
                output.push(value);
            }
            output.push(&piece.replace('%', &HOLE.to_string()));
        }
        if !format.contains("%s") || values.peek().is_none() {
            return Some(output);
        }
    }
}

fn cat(words: &[Text], process: &Process) -> Option<Text> {
    match words {
        [] => Some(Text::clone(&process.state.stdin)),
        [dash] if &**dash == "-" => Some(Text::clone(&process.state.stdin)),
        [null] if &**null == "/dev/null" => Some(Text::default()),
        [file] => Some(Text::clone(&process.state.disk.content(&process.state.path(file)))),
        _ => None,
    }
}

/// A name that stands for the one that will be made up.
fn mktemp(words: &[Text], process: &mut Process) -> Text {
    let args = Args::parse(words, "-p --suffix");
    let template = args.operands.first();
    let temporary = process.context.tmpdir.unwrap_or("/tmp".as_ref());
    let folder = match args.value("-p --tmpdir") {
        Some(folder) => process.state.path(folder),
        None if template.is_some() && !args.has("-t --tmpdir") => process.state.cwd().to_owned(),
        None => temporary.to_owned(),
    };
    let name = format!("{}{}", template.unwrap_or(&"tmp.XXXXXX"), process.state.disk.len());
    let path = paths::join(&folder, &name);
    process.state.disk_mut().make_folder(&path);
    path.as_path().into()
}

fn only_line(process: &Process) -> Option<Text> {
    let line = process.state.stdin.trim_end_matches('\n');
    (!line.contains('\n')).then(|| line.into())
}

/// Whether `grep` finds a line in a short, known input. Of patterns it knows `^`, `$` and `-E`'s `|`.
pub fn grep(words: &[Text], input: &Text) -> Option<bool> {
    let (args, [pattern]) = Args::leading(words, "") else { return None };
    let is_plain =
        |c: char| c.is_alphanumeric() || "/-_^$".contains(c) || c == '|' && args.has("-E");
    if !pattern.chars().all(is_plain)
        || !args.has_only("-q -x -v -E")
        || input.len() + pattern.len() > 1024
    {
        return None;
    }
    let finds = |line: &str, alternative: &str| {
        let line = format!("^{line}$");
        let whole = || line.trim_matches(['^', '$']) == alternative.trim_matches(['^', '$']);
        if args.has("-x") { whole() } else { line.contains(alternative) }
    };
    let selects =
        |line| pattern.split('|').any(|alternative| finds(line, alternative)) != args.has("-v");
    Some(input.known()?.lines().any(selects))
}
