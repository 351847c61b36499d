//! Rewrites the cmdlets that the guards care about as the commands that do the same in bash.

use crate::args::among;
use crate::shell::syntax::{Word, bare, plain, unknown};

/// Parameters that name what a cmdlet works on, which is otherwise its first operand.
const SUBJECTS: &str = "-path -literalpath -filepath";
/// Parameters whose values mean nothing here.
const IDLE: &str = "-erroraction -ea -encoding -include -exclude -filter -windowstyle";

pub fn as_bash(mut words: Vec<Word>) -> Vec<Word> {
    let Some(name) = words.first().and_then(plain).map(str::to_lowercase) else { return words };
    let program = match name.as_str() {
        "set-location" | "sl" | "cd" | "chdir" => "cd",
        "push-location" => "pushd",
        "pop-location" => "popd",
        "remove-item" | "ri" | "rm" | "del" | "erase" | "rd" | "rmdir" => "rm",
        "copy-item" | "copy" | "cp" => "cp",
        "move-item" | "move" | "mv" => "mv",
        "set-content" | "out-file" | "tee-object" => "tee",
        "add-content" => "tee -a",
        "invoke-expression" | "iex" | "start-process" => "eval",
        "write-output" => "echo",
        _ => {
            words[0] = bare(&name);
            return words;
        }
    };
    let mut command: Vec<Word> = program.split(' ').map(bare).collect();
    let (mut subjects, mut operands) = (Vec::new(), Vec::new());
    let mut arguments = words.into_iter().skip(1);
    while let Some(word) = arguments.next() {
        let option = plain(&word).filter(|text| text.starts_with('-') && text.len() > 1);
        match option.map(str::to_lowercase).as_deref() {
            None => operands.push(word),
            Some("-whatif") => command[0] = bare("true"),
            Some("-append") => command.push(bare("-a")),
            Some("-rf") => command.push(word),
            Some(option) if "-recurse".starts_with(option) => command.push(bare("-r")),
            Some(option) if "-force".starts_with(option) => command.push(bare("-f")),
            Some(option) if among(option, SUBJECTS) => subjects.extend(arguments.next()),
            Some(option) if among(option, IDLE) => drop(arguments.next()),
            Some(_) => {}
        }
    }
    subjects.append(&mut operands);
    if program.starts_with("tee") {
        subjects.truncate(1);
    } else if program == "rm" && subjects.is_empty() {
        // What it removes comes down the pipeline.
        subjects.push(vec![unknown(Word::new())]);
    }
    command.append(&mut subjects);
    command
}
