//! Programs that write, copy and move files.

use std::path::Path;

use super::Process;
use crate::action::{Action, Change, Replacement};
use crate::args::Args;
use crate::earlier::Event;
use crate::text::Text;
use crate::{patch, paths};

pub fn run(name: &str, words: &[Text], process: &mut Process) {
    match name {
        "mkdir" => {
            for folder in Args::parse(words, "-m --mode").operands {
                let folder = process.state.path(folder);
                process.state.disk_mut().make_folder(&folder);
            }
        }
        "cp" | "mv" | "ln" | "install" => copy(name, words, process),
        "tee" | "sponge" => tee(&Args::parse(words, ""), process),
        "sed" | "gsed" | "perl" => edit_in_place(words, process),
        "curl" => rewrite(Args::parse(words, "-o --output").value("-o --output"), process),
        "wget" => rewrite(Args::parse(words, "-O").value("-O"), process),
        "apply_patch" | "applypatch" => {
            match patch::changes(words.first().unwrap_or(&process.state.stdin)) {
                Ok(changes) => {
                    for (path, change) in changes {
                        process.edit(&path.to_string_lossy(), change);
                    }
                }
                Err(limit) => process.act(Action::OverLimit(limit)),
            }
        }
        _ => {}
    }
}

fn rewrite<'a>(files: impl IntoIterator<Item = &'a str>, process: &mut Process) {
    files.into_iter().for_each(|file| process.edit(file, Change::Unknown));
}

fn copy(name: &str, words: &[Text], process: &mut Process) {
    let args = Args::abbreviating(words, "-t --target-directory -S --suffix -m --mode -o -g", "");
    let (target, sources) = match (args.value("-t --target-directory"), args.operands.split_last())
    {
        (Some(folder), _) => (folder, args.operands.as_slice()),
        (None, Some((target, sources))) => (*target, sources),
        (None, None) => return,
    };
    let into_folder =
        target.ends_with('/') || process.state.disk.has_folder(&process.state.path(target));
    for source in sources {
        if process.is_spent() {
            return;
        }
        let from = process.state.path(source);
        let destination = match Path::new(source).file_name().filter(|_| into_folder) {
            Some(file) => format!("{target}/{}", file.to_string_lossy()),
            None => target.to_owned(),
        };
        let to = process.state.path(&destination);
        if name == "cp" && from.is_dir() {
            process.state.disk_mut().make_folder(&to);
        } else if name == "mv" {
            process.earlier().record_move(&from, &to);
            // With `-n`, `-i` or `-u` it can succeed and move nothing.
            if args.has_only("-f --force -v --verbose") && !super::is_device(target) {
                process.record(Event::Vacated(paths::real_parent(&from)));
            }
        } else if *source == "/dev/null" {
            process.empty(&destination);
        }
        process.edit(&destination, Change::Unknown);
        if name == "mv" {
            process.edit(source, Change::Delete);
        }
    }
}

fn tee(args: &Args, process: &mut Process) {
    let text = Text::clone(&process.state.stdin);
    let change = if args.has("-a --append") { Change::Append } else { Change::Write };
    for (position, file) in args.operands.iter().enumerate() {
        process.edit(file, if position < 4 { change(text.clone()) } else { Change::Unknown });
    }
    process.output = Some(text);
}

fn edit_in_place(words: &[Text], process: &mut Process) {
    let args = Args::parse(words, "-e --expression -f --file -M -I");
    if !args.has("-i --in-place") {
        return;
    }
    // BSD sed takes an empty suffix after -i.
    let mut operands = args.operands.iter().copied().filter(|operand| !operand.is_empty());
    let mut scripts: Vec<&str> = args.values("-e --expression -f --file").collect();
    if scripts.is_empty() {
        scripts.extend(operands.next());
    }
    let replacements: Option<Vec<_>> = scripts.into_iter().map(substitution).collect();
    let change =
        replacements.filter(|all| all.len() <= 16).map_or(Change::Unknown, Change::Replace);
    operands.for_each(|file| process.edit(file, change.clone()));
}

/// `s/OLD/NEW/`, read literally. A real pattern is then not found, and the result left unknown.
fn substitution(script: &str) -> Option<Replacement> {
    let mut rest = script.strip_prefix('s').filter(|rest| rest.len() < 1024)?.chars();
    let delimiter = rest.next()?;
    let [old, new, "" | "g"] = Vec::from_iter(rest.as_str().split(delimiter))[..] else {
        return None;
    };
    let new = new.replace(r"\n", "\n").replace('&', old);
    (!old.is_empty()).then(|| Replacement { old: old.replace(r"\.", "."), new, all: true })
}
