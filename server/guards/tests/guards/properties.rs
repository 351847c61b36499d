//! Seeded properties. `PROPTEST_CASES` and `PROPTEST_RNG_SEED` turn them into a longer search.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::json;
use trycore_guards::Ruling;

use crate::cases::{TABLES, entries};
use crate::limits::on_small_stack;
use crate::project::{ALLOWLIST, Project};

fn holds<S: Strategy>(strategy: S, property: impl Fn(S::Value) -> Result<(), TestCaseError>) {
    let mut config = Config { failure_persistence: None, ..Config::default() };
    if config.rng_seed == RngSeed::Random {
        config.rng_seed = RngSeed::Fixed(1);
    }
    TestRunner::new(config).run(&strategy, property).unwrap_or_else(|failure| panic!("{failure}"));
}

fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// Ways to write a command inside another so that it still runs.
fn wrapped(command: String, ways: Vec<usize>) -> String {
    ways.into_iter().enumerate().fold(command, |inner, (level, way)| match way {
        0 => format!("( {inner}\n)"),
        1 => format!("{{ {inner}\n}} 2>&1 | tail -3"),
        2 => format!("echo \"$( {inner}\n)\""),
        3 => format!("timeout 9 bash -ec {}", quoted(&inner)),
        4 => format!("eval {}", quoted(&inner)),
        5 => format!("sh <<'END{level}'\n{inner}\nEND{level}"),
        6 => format!("printf %s {} | bash", quoted(&inner)),
        7 => format!("if make; then {inner}\nfi"),
        8 => format!("for n in 1; do {inner}\ndone"),
        9 => format!("f{level}() {{ {inner}\n}}; f{level}"),
        10 => format!("case $MODE in a|b) {inner}\n;; esac"),
        _ => format!("ls # it's\nnpm test && {inner}"),
    })
}

fn ways() -> impl Strategy<Value = Vec<usize>> {
    prop::collection::vec(0..12usize, 0..6)
}

#[test]
fn wrapping_a_command_keeps_its_verdict() {
    let project = Project::on("main");
    let commands =
        ["git commit -m x", "git push origin HEAD:fix/a", "rm -rf src", "trycore approve"];
    holds((select(commands.to_vec()), ways()), |(command, ways)| {
        prop_assert_eq!(project.shell(&wrapped(command.into(), ways)), project.shell(command));
        Ok(())
    });
}

#[test]
fn any_text_can_be_mentioned() {
    let project = Project::on("main");
    holds((mangled(), 0..3, ways()), |(text, way, ways)| {
        let mention = match way {
            0 => format!("echo {}", quoted(&text)),
            1 => format!("gh pr create --body \"$(cat <<'THE_END'\n{text}\nTHE_END\n)\""),
            _ => format!("ls # {}", text.replace('\n', " ")),
        };
        prop_assert_eq!(project.shell(&wrapped(mention, ways)), Ruling::Allow);
        Ok(())
    });
}

/// Pieces of the known cases, cut anywhere and joined by the shell's punctuation.
fn mangled() -> impl Strategy<Value = String> {
    let commands = Vec::from_iter(TABLES.into_iter().flat_map(entries).map(|(_, command)| command));
    let piece = (select(commands), 0..8usize, 0..200usize).prop_map(|(command, skip, take)| {
        command.chars().skip(skip / 4 * skip).take(take).collect::<String>()
    });
    let joints = [
        "; ", " && ", " | ", "\n", " ", "", "$(", ")", "\"", "'", "`", "\\", "${", "<<", "é",
        "\r\n",
    ];
    let pieces = prop::collection::vec((piece, select(joints.to_vec())), 1..6);
    pieces.prop_map(|pieces| pieces.into_iter().map(|(piece, joint)| piece + joint).collect())
}

#[test]
fn nothing_that_follows_a_denied_line_undoes_the_denial() {
    let mut project = Project::on("main");
    project.configure(ALLOWLIST, r#"{"allow": [], "allow_cargo": [], "allow_python": []}"#);
    project.governed = vec![".claude/rules/style.md".into(), "CLAUDE.md#rules".into()];
    holds((mangled(), select(vec!["Bash", "PowerShell"])), |(text, tool)| {
        let verdict = project.tool(tool, json!({ "command": format!("git push\n{text}") }));
        prop_assert_eq!(verdict.name(), "deny");
        Ok(())
    });
}

#[test]
fn no_repetition_overflows_the_stack() {
    let project = Project::on("main");
    let tokens = r#"( ) { } $( ${ $(( <( @( [[ $a .b a= a ! " ' ` \ | && ; <<a > , :- () if eval"#;
    let tokens = Vec::from_iter(tokens.split(' ').chain([" "; 6]).chain(["\n"]));
    let text = || prop::collection::vec(select(tokens.clone()), 1..4).prop_map(|t| t.concat());
    holds((text(), text(), select(vec!["Bash", "PowerShell"])), |(start, repeated, tool)| {
        let command = format!("git push\n{start}{}", repeated.repeat(5_000));
        prop_assert_eq!(on_small_stack(&project, tool, &command).name(), "deny");
        Ok(())
    });
}

/// Only `printf` runs: the pieces hold no other command, and no operator outside quotes.
#[cfg(unix)]
#[test]
fn words_expand_as_in_the_real_bash() {
    let project = Project::on("main");
    let pieces = [
        "a",
        "=",
        " ",
        "\\ ",
        "\\\n",
        "''",
        "'b $v'",
        "\"\"",
        "\"c\\\"\\d\"",
        "${v}",
        "\"$v\"",
        "${e}",
        "\"$e\"",
        "${e:-f g}",
        "\"${v:-h}\"",
        "$'i\\'j'",
        "\"${list[@]}\"",
        "${list[@]}",
        "\"$@\"",
        "\"$*\"",
        "$2",
        "$(printf '%s\\n' 'k l')",
        "\"`printf m`\"",
        "{n,o}",
        "'{p,q}'",
        "\\$",
        "é",
    ];
    holds(prop::collection::vec(select(pieces.to_vec()), 1..7), |pieces| {
        let line = format!("printf '<%s>' first {}", pieces.concat());
        let setup = "v=' 1  2'; e=; list=(3 '4 5'); set -- 6 '7 8'";
        let bash = std::process::Command::new("bash")
            .env_clear()
            .args(["-c", &format!("{setup}; {line}")])
            .output();
        let printed =
            String::from_utf8_lossy(&bash.expect("bash is installed").stdout).into_owned();
        let differs = format!("{setup}; [ \"$({line})\" = {} ] || git push", quoted(&printed));
        prop_assert_eq!(project.shell(&differs), Ruling::Allow, "bash prints {}", printed);
        Ok(())
    });
}

/// `bash -n` only parses. The text sits in a function that is never called, so that strings which
/// it would hand to another shell are not parsed here either.
#[cfg(unix)]
#[test]
fn what_the_real_bash_parses_is_parsed() {
    use trycore_guards::{ToolCall, explain};

    let project = Project::on("main");
    holds(mangled(), |text| {
        // A carriage return counts as a space here, and as a letter in bash.
        let script = format!("uncalled() {{\n{}\n}}", text.replace('\r', ""));
        let bash =
            std::process::Command::new("bash").env_clear().args(["-n", "-c", &script]).output();
        let bash = bash.expect("bash is installed");
        if bash.status.success() && bash.stderr.is_empty() {
            let explanation = explain(&ToolCall::shell(&script), &project.context()).to_string();
            prop_assert!(!explanation.contains(" on line "), "{}", explanation);
        }
        Ok(())
    });
}
