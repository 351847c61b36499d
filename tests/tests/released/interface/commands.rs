//! The tree of commands, with their arguments and flags. Help's wording and order do not count.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};
use trycore_tests::sandbox::{Repo, Sandbox};

use super::{pin_lines, schema};

/// What help and completion leave out, and still works.
const HIDDEN: &[&str] = &[
    "agent list claude",
    "agent set-role openai dev role",
    "agent show claude dev",
    "approve --stage 01-what/what",
    "generate completions share",
    "generate man share",
    "generate plugin share",
    "hub epic add A --title t --gate tdd --gate '' --layer BUSINESS",
    "hub proposal publish p",
    "hub proposal refuse p --reason r",
    "hub resolve A ACCEPTED",
    "hub resolve A accept",
    "hub resolve A aceptada",
    "hub resolve A deny",
    "hub resolve A negada",
    "hub resolve A replan",
    "hub resolve A replanteada",
    "init --agent claude-code,codex --mode RUNTIME",
    "orchestrate shop add a cart",
    "plugin-hook Stop",
    "provider claude profile work",
    "reject --note n --stage 02-how/design",
    "run auto --gate-agent",
    "run output --stage 03-plan/plan",
    "serve --detached",
    "serves status",
    "workspace --json",
];

const HIDDEN_OPS: &[&str] = &[
    "archive --pr-url u --openspec-change c",
    "fact design-source --confirmed true",
    "fact foundation --required true --epic A --checklist-file -",
    "fact project-kind brownfield --source auto",
    "fact scaffold-confirmed true",
    "gate tdd PASS --evidence e",
    "register --project-token t",
    "register --runtime-token t",
    "register --token t",
    "submit --pr-url u --openspec-change c",
    "sync 0123abcd",
];

fn pattern(text: &str) -> Regex {
    Regex::new(text).unwrap()
}

/// The start of an argument's or a flag's entry in `-h`.
static ENTRY: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?m)^ {2,6}(?:(-\w), )?(?:(--[\w-]+)( [<\[]\S+)?|([<\[][^ :]+)(?: |$))")
});
static DETAIL: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\[(possible values|env|default): ([^\]]*)\]"));
static FIRST_WORD: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?m)^(?:  )?([a-z][a-z-]*)(?:\t|  |$)"));

/// The short help of a command. None if there is no such command, or it is another's alias.
fn help(repo: &Repo, command: &str) -> Option<String> {
    let text = repo.trycore(format!("{command} -h")).text();
    let usage = format!("Usage: trycore {command}");
    let is_its_own = |line: &str| format!("{line} ").starts_with(&format!("{} ", usage.trim()));
    text.lines().any(is_its_own).then_some(text)
}

/// Each subcommand that help or completion offers, with its help.
fn children(repo: &Repo, command: &str, its_help: &str) -> Vec<(String, String)> {
    let completion = repo.env("COMPLETE", "fish").trycore(format!("-- trycore {command} ''"));
    let offered = format!("{its_help}\n{}", completion.stdout);
    let names: BTreeSet<_> =
        FIRST_WORD.captures_iter(&offered).map(|c| c.extract::<1>().1).collect();
    let with_help = |[name]: [&str; 1]| {
        let child = format!("{command} {name}").trim().to_owned();
        Some((child.clone(), help(repo, &child)?))
    };
    names.into_iter().filter(|name| *name != ["help"]).filter_map(with_help).collect()
}

fn usage(help: &str) -> &str {
    help.lines().find(|line| line.starts_with("Usage:")).unwrap()
}

/// The command, and a line for each thing that it takes.
fn items(command: &str, help: &str) -> Vec<String> {
    let entries: Vec<_> = ENTRY.captures_iter(help).collect();
    let ends = entries.iter().skip(1).map(|next| next.get_match().start()).chain([help.len()]);
    let (mut lines, mut position) = (vec![command.to_owned()], 0);
    for (entry, end) in entries.iter().zip(ends) {
        let (name, traits) = match (entry.get(2).map(|flag| flag.as_str()), entry.get(4)) {
            (Some("--help"), _) | (None, None) => continue,
            (Some(flag), _) => {
                let required = usage(help).split(' ').any(|word| word == flag);
                (flag.to_owned(), [(entry.get(3).is_some(), " VALUE"), (required, " required")])
            }
            (None, Some(argument)) => {
                position += 1;
                let (many, required) = (argument.as_str().ends_with("..."), &entry[4][..1] == "<");
                (format!("${position}"), [(many, "..."), (required, " required")])
            }
        };
        let traits: String = traits.iter().filter(|(has, _)| *has).map(|(_, word)| *word).collect();
        let short = entry.get(1).map(|short| format!(" short {}", short.as_str()));
        let more = details(&help[entry.get_match().end()..end]);
        let all = [traits].into_iter().chain(short).chain(more);
        lines.extend(all.map(|rest| format!("{command} {name}{rest}")));
    }
    lines
}

fn details(description: &str) -> Vec<String> {
    let description = Vec::from_iter(description.split_whitespace()).join(" ");
    let lines = DETAIL.captures_iter(&description).flat_map(|detail| match detail.extract().1 {
        ["possible values", values] => values.split(", ").map(|v| format!(" = {v}")).collect(),
        [_, prose] if prose.contains(' ') => Vec::new(),
        [kind, value] => vec![format!(" {kind} {}", value.trim_end_matches('='))],
    });
    lines.collect()
}

fn tree(repo: &Repo, command: &str, its_help: &str) -> Vec<String> {
    let has_children = usage(its_help).contains("COMMAND");
    let below = if has_children { children(repo, command, its_help) } else { Vec::new() };
    let below = below.iter().flat_map(|(child, help)| tree(repo, child, help));
    items(command, its_help).into_iter().chain(below).collect()
}

#[test]
fn the_commands_keep_their_arguments_and_flags() {
    let folder = Sandbox::empty();
    let verbs = children(&folder, "", &help(&folder, "").unwrap());
    for (verb, help) in &verbs {
        pin_lines("commands", verb, tree(&folder, verb, help));
    }
    pin_lines("commands", "trycore", verbs.into_iter().map(|(verb, _)| verb));
}

/// Outside a repository each of them stops after its command line is understood.
#[test]
fn the_hidden_spellings_are_understood() {
    let folder = Sandbox::empty();
    let usage_error = "For more information, try";
    folder.trycore("hub resolve A perhaps").exits(1).says(usage_error);
    for line in HIDDEN {
        folder.trycore(*line).lacks(usage_error);
    }
    folder.trycore("serves submit --pr-link u").exits(1);
    for line in HIDDEN_OPS {
        folder.command("serves").args(*line).run().success();
        folder.ops(*line).exits(1).says("trycore init");
    }
}

#[test]
fn the_mcp_tools_keep_their_arguments() {
    let repo = Sandbox::initialised();
    let client = json!({ "name": "test", "version": "1" });
    let hello =
        json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client });
    let mut mcp = repo.command("mcp").into_command();
    let mut server = mcp.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    for message in [
        json!({ "jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello }),
        json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }),
        json!({ "jsonrpc": "2.0", "id": 2, "method": "tools/list" }),
    ] {
        writeln!(server.stdin.as_ref().unwrap(), "{message}").unwrap();
    }
    let listing = BufReader::new(server.stdout.take().unwrap()).lines().nth(1).unwrap().unwrap();
    server.wait().unwrap();

    let listing: Value = serde_json::from_str(&listing).unwrap();
    let lines = listing["result"]["tools"].as_array().unwrap().iter().flat_map(|tool| {
        let (name, schema) = (tool["name"].as_str().unwrap(), &tool["inputSchema"]);
        let fields = schema::request_fields(schema, schema).into_iter();
        fields.map(move |field| format!("{name} {field}")).chain([name.to_owned()])
    });
    pin_lines("commands", "mcp-tools", lines);
}
