//! Scripts for Python, Node, Perl, Ruby and awk that a command spells out. Their calls that start
//! a command or remove files become a shell script, which is followed like any other. Conditions
//! are not worked out: any call may happen.

mod tokens;

use std::collections::HashMap;
use std::rc::Rc;

use self::tokens::{Language, Token, tokens};
use super::Process;
use crate::action::Action;
use crate::args::{Args, among};
use crate::limits::{Limit, MAX_WORDS};
use crate::shell::quoted;
use crate::text::{HOLE, Text, is_known};

const STARTING: &str = "system popen Popen run call check_call check_output getoutput \
    getstatusoutput exec execSync execFile execFileSync spawn spawnSync";
const REMOVING_TREES: &str = "rmtree remove_tree rm_r rm_rf remove_dir remove_entry \
    remove_entry_secure rmSync removeSync emptyDirSync rimrafSync";
/// Names that leave the text of a path or a command as it is.
const TRANSPARENT: &str =
    "os path Path pathlib File shlex split str join resolve abspath expanduser";
const MAKING_TEMPORARY: &str = "mkdtemp mkdtempSync TemporaryDirectory tempdir mktmpdir";
/// No call that matters has more tokens, or a value more bytes.
const MOST_TOKENS: usize = 128;
const LONGEST_VALUE: usize = 4096;

pub fn run(name: &str, words: &[Text], process: &mut Process) {
    let Some((language, source)) = script(name, words, process) else { return };
    let tokens = tokens(&source, language);
    if tokens.len() == MAX_WORDS {
        process.act(Action::OverLimit(Limit::Words));
    }
    let lines = Reader { language, variables: HashMap::new() }.lines(&tokens);
    if !lines.is_empty() {
        process.then_run = Some((process.state.cwd().to_owned(), lines.join("\n").into()));
        process.output = Some(Text::unknown());
    }
}

fn script(name: &str, words: &[Text], process: &Process) -> Option<(Language, Rc<Text>)> {
    let (language, inline, valued) = match name {
        "node" | "nodejs" | "bun" | "tsx" => (Language::JavaScript, "-e --eval", "-r --require"),
        "perl" => (Language::Perl, "-e -E", "-M -I"),
        "ruby" => (Language::Ruby, "-e", "-r -I"),
        "awk" | "gawk" | "mawk" => (Language::Awk, "-e", "-F -v -f"),
        _ if name == "py" || name.starts_with("python") => (Language::Python, "-c", "-W -X"),
        _ => return None,
    };
    let (args, operands) = Args::leading(words, &format!("{inline} {valued}"));
    let is_inline =
        language == Language::Awk || language == Language::JavaScript && args.has("-p --print");
    let source = match operands.first() {
        _ if args.has(inline) => Rc::new(Vec::from_iter(args.values(inline)).join("\n").into()),
        Some(source) if is_inline => Rc::new(source.clone()),
        Some(file) if &**file != "-" => process.state.disk.content(&process.state.path(file)),
        _ => Rc::clone(&process.state.stdin),
    };
    Some((language, source))
}

struct Reader<'a> {
    language: Language,
    variables: HashMap<&'a str, String>,
}

impl<'a> Reader<'a> {
    fn lines(&mut self, tokens: &[Token<'a>]) -> Vec<String> {
        let mut lines = Vec::new();
        for (at, token) in tokens.iter().enumerate() {
            let after = &tokens[at + 1..tokens.len().min(at + MOST_TOKENS)];
            match (token, after) {
                (Token::Command(command), _) => lines.push(format!("sh -c {}", quoted(command))),
                (Token::Name(name), [Token::Mark('='), value @ ..]) => {
                    let value = self.value(pieces(value).first().copied().unwrap_or_default());
                    self.variables.insert(*name, value);
                }
                (Token::Name(name), [Token::Name("in" | "of"), ..]) => {
                    drop(self.variables.remove(name))
                }
                (Token::Name(name), _) => {
                    let owner = match &tokens[..at] {
                        [.., Token::Name(owner), Token::Mark('.')] => Some(*owner),
                        [.., Token::Mark('.')] => Some(""),
                        _ => None,
                    };
                    lines.extend(self.call(owner, name, after));
                }
                _ => {}
            }
        }
        lines
    }

    /// The shell's line for a call of `owner.name`, whose arguments start `after`.
    fn call(&self, owner: Option<&str>, name: &str, after: &[Token]) -> Option<String> {
        let is_node = self.language == Language::JavaScript;
        let program = match (owner, name) {
            _ if among(name, STARTING) => "",
            _ if among(name, REMOVING_TREES) => "rm -r --",
            (Some(_), "rm" | "rmdir" | "rmdirSync") if is_node => "rm -r --",
            (_, "unlink" | "unlinkSync") | (Some("os" | "FileUtils"), "remove" | "rm" | "rm_f") => {
                "rm --"
            }
            (_, "chdir") => "cd",
            _ => return None,
        };
        let arguments = match after {
            [Token::Mark('('), inside @ ..] => pieces(inside),
            [Token::Text(_) | Token::Name(_) | Token::Mark('$'), ..]
                if matches!(self.language, Language::Perl | Language::Ruby) =>
            {
                pieces(after)
            }
            _ => return None,
        };
        let is_option = |argument: &[Token]| {
            matches!(
                argument,
                [Token::Mark('{' | ':'), ..] | [Token::Name(_), Token::Mark('=' | ':'), ..]
            )
        };
        let given = arguments.iter().copied().take_while(|argument| !is_option(argument));
        let given = given.take(if is_node && !program.is_empty() { 1 } else { usize::MAX });
        let words = given.flat_map(|argument| match argument {
            [Token::Mark('['), list @ ..] => pieces(list),
            _ => vec![argument],
        });
        let words = Vec::from_iter(words.map(|word| self.value(word)));
        let line = Vec::from_iter(words.iter().map(|word| quoted(word))).join(" ");
        let command = match (program, words.as_slice()) {
            (_, []) => return None,
            // A single file of unknown name is nearly always the script's own.
            ("rm --", _) if !is_known(&line) => return None,
            ("", [_]) => format!("sh -c {line}"),
            _ => format!("{program} {line}"),
        };
        let folder = arguments.iter().find_map(|argument| match *argument {
            [Token::Name("cwd" | "chdir"), _, folder @ ..]
            | [Token::Mark('{'), Token::Name("cwd"), _, folder @ ..] => {
                pieces(folder).first().copied()
            }
            _ => None,
        });
        Some(match folder {
            Some(folder) => format!("(cd {} && {command})", quoted(&self.value(folder))),
            None => command,
        })
    }

    /// The text of an expression that joins strings or paths, with holes for all else.
    fn value(&self, tokens: &[Token]) -> String {
        let unknown = || HOLE.to_string();
        if tokens.iter().any(|it| matches!(it, Token::Name(name) if among(name, MAKING_TEMPORARY)))
        {
            return "/tmp/tmp.XXXXXX".to_owned();
        }
        if let [Token::Text(format), Token::Mark('%'), ..]
        | [Token::Text(format), Token::Mark('.'), Token::Name("format"), ..] = tokens
        {
            return format.replace("%s", &unknown()).replace("{}", &unknown());
        }
        let piece = |token: &Token| match token {
            Token::Text(text) => text.strip_prefix('~').map_or(text.clone(), |it| unknown() + it),
            Token::Name(name) => match self.variables.get(*name) {
                Some(value) => value.clone(),
                None if among(name, TRANSPARENT) && tokens.len() > 1 => String::new(),
                None => unknown(),
            },
            Token::Mark(',' | '/') => "/".to_owned(),
            Token::Mark('+' | '.' | '(' | ')' | '$') => String::new(),
            _ => unknown(),
        };
        let value: String = tokens.iter().map(piece).collect();
        if value.len() > LONGEST_VALUE { unknown() } else { value }
    }
}

/// The expressions between commas, up to the end of the statement or of the enclosing brackets.
fn pieces<'t, 'a>(tokens: &'t [Token<'a>]) -> Vec<&'t [Token<'a>]> {
    let (mut pieces, mut start, mut depth) = (Vec::new(), 0, 0);
    let mut end = tokens.len();
    for (at, token) in tokens.iter().enumerate() {
        match token {
            Token::Mark('\n') if at == start => start += 1,
            Token::Mark('(' | '[' | '{') => depth += 1,
            Token::Mark(')' | ']' | '}') if depth > 0 => depth -= 1,
            Token::Mark(',') if depth == 0 => {
                pieces.push(&tokens[start..at]);
                start = at + 1;
            }
            Token::Mark(')' | ']' | '}' | ';' | '\n') | Token::Name("if" | "unless" | "or")
                if depth == 0 =>
            {
                end = at;
                break;
            }
            _ => {}
        }
    }
    pieces.extend(Some(&tokens[start..end]).filter(|last| !last.is_empty()));
    pieces
}
