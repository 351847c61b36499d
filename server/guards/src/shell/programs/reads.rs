//! Programs that print a file, copy it or send it away. One that only loads it, as `source` and
//! `ssh -i` do, is not among them.

use super::Process;
use crate::action::Action;
use crate::args::{Args, among};
use crate::limits::MAX_WORDS;
use crate::secrets::may_be_secret;
use crate::text::{Text, spaced};

const PRINTERS: &str = "cat bat batcat tac nl less more head tail od xxd hexdump strings base64 \
    base32 cut sort uniq rev paste column fold diff sdiff comm gzip zcat get-content gc type \
    select-string";
const SEARCH_VALUED: &str = "-e --regexp -f --file -A -B -C -m -t --type -g --glob --iglob \
    --include --exclude --exclude-dir";
const PRINTS_NO_LINE: &str = "-q --quiet -c --count -l -L --files --files-with-matches";
const COPY_VALUED: &str = "--exclude --include --filter --rsh";
const LOGIN_PRINTERS: [&str; 8] = [
    "gh auth token",
    "gh auth status -t",
    "gh auth status --show-token",
    "git credential fill",
    "gcloud auth print-access-token",
    "gcloud auth application-default print-access-token",
    "aws configure export-credentials",
    "az account get-access-token",
];

pub fn run(name: &str, words: &[Text], process: &mut Process) {
    let files = match name {
        _ if among(name, PRINTERS) => Args::parse(words, "").operands,
        "grep" | "egrep" | "fgrep" | "rg" | "ag" => searched(&Args::parse(words, SEARCH_VALUED)),
        "sed" | "gsed" | "awk" | "gawk" | "jq" | "yq" => filtered(words),
        "cp" | "mv" | "rsync" => copied(&Args::parse(words, COPY_VALUED), process),
        "scp" => copied(&Args::parse(words, "-i -o -F -P -J"), process),
        "tar" => Args::parse(words, "--exclude").operands,
        "zip" => words.iter().map(|word| &**word).take_while(|word| *word != "-x").collect(),
        "dd" => words.iter().filter_map(|word| word.strip_prefix("if=")).collect(),
        "curl" | "wget" | "http" | "xh" => uploaded(words),
        "git" => shown_by_git(words),
        "gh" if words.first().is_some_and(|verb| among(verb, "gist release secret")) => {
            Args::parse(words, "").operands
        }
        _ if among(name, "node deno bun ruby perl php") || name.starts_with("python") => {
            quoted_in_code(words)
        }
        _ => Vec::new(),
    };
    files.into_iter().for_each(|file| process.read(file));
    let is_run = |command: &&str| {
        let arguments = command.strip_prefix(name).and_then(|rest| rest.strip_prefix(' '));
        arguments.is_some_and(|arguments| spaced(words).starts_with(arguments))
    };
    if let Some(command) = LOGIN_PRINTERS.into_iter().find(is_run)
        && process.state.stdout.is_none()
    {
        process.act(Action::PrintLogin(command));
    }
}

/// The operands after the pattern or script, which is the first unless an option gives it.
fn after_script<'a>(args: &Args<'a>, giving_it: &str) -> Vec<&'a str> {
    args.operands.iter().copied().skip(usize::from(!args.has(giving_it))).collect()
}

fn searched<'a>(args: &Args<'a>) -> Vec<&'a str> {
    if args.has(PRINTS_NO_LINE) {
        return Vec::new();
    }
    let chosen = args.values("-g --glob --iglob --include").filter(|glob| !glob.starts_with('!'));
    chosen.chain(after_script(args, "-e --regexp -f --file")).collect()
}

fn filtered(words: &[Text]) -> Vec<&str> {
    let scripts = "-e --expression -f --file";
    let args = Args::parse(words, &format!("{scripts} -F -v"));
    if args.has("-i --in-place") { Vec::new() } else { after_script(&args, scripts) }
}

/// A copy on this machine passes if its name still marks it as a secret.
fn copied<'a>(args: &Args<'a>, process: &Process) -> Vec<&'a str> {
    let Some((target, sources)) = args.operands.split_last() else { return Vec::new() };
    let escapes = |source: &&str| {
        let (from, to) = (process.state.path(source), process.state.path(target));
        let is_folder = || target.ends_with('/') || process.state.disk.has_folder(&to);
        let stays_secret = || {
            may_be_secret(&to)
                || is_folder() && may_be_secret(&to.join(from.file_name().unwrap_or_default()))
        };
        may_be_secret(&from) && (target.find(':') > Some(1) || !stays_secret())
    };
    sources.iter().copied().filter(escapes).collect()
}

fn uploaded(words: &[Text]) -> Vec<&str> {
    let uploading = "-T --upload-file --post-file --body-file";
    let fields = words.iter().filter(|word| !word.contains("://"));
    let attached = fields.filter_map(|word| word.split_once(['@', '<'])?.1.split(';').next());
    attached.chain(Args::parse(words, uploading).values(uploading)).collect()
}

fn shown_by_git(words: &[Text]) -> Vec<&str> {
    match Args::leading(words, "-C -c").1.split_first() {
        Some((verb, rest)) if among(verb, "show diff blame cat-file") => {
            let args = Args::parse(rest, "-S -G");
            let prints = !args.has("--stat --name-only --name-status --quiet");
            let named = args.operands.into_iter().filter(|it| prints && !it.starts_with(":!"));
            named.filter_map(|operand| operand.rsplit(':').next()).collect()
        }
        _ => Vec::new(),
    }
}

/// The strings of a one-liner that opens files.
fn quoted_in_code(words: &[Text]) -> Vec<&str> {
    let giving = "-c -e -p -r --eval --print";
    let args = Args::parse(words, giving);
    let opens = |code: &&str| ["open", "read"].iter().any(|verb| code.contains(verb));
    let code = args.values(giving).filter(opens);
    code.flat_map(|code| code.split(['"', '\'']).skip(1).step_by(2)).take(MAX_WORDS).collect()
}
