//! What `init` tells the person.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::Serialize;
use trycore_base::layout::{self, Layout};
use trycore_base::text;
use trycore_runs::CONFIG_FILE;
use trycore_setup::init::{self, Chosen, Command, HookedCli, Plan, Request, Scope};
use trycore_worker::settings::Mode;

use super::listing::{self, Line};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ProjectKind {
    Greenfield,
    Brownfield,
}

const POLICY: &str = "\
policy.json keeps agents from committing on or pushing to main, has them work on branches such
as feature/…, and asks you before a destructive command. Edit it to change the branches, or to
set any guard to deny, ask or off.";

const PROOF: &str = "\
A slice passes only once these do, on a clean copy (`required`) and in a sandbox where the system
has one (`sandbox`). `trycore doctor` tries them.";

const BROWNFIELD: &str = "\
There is code here already, so the project is recorded as brownfield, with its scaffold confirmed.";

const GREENFIELD: &str = "\
There is no code here yet, so the project is recorded as greenfield. Agents write no product code
until you confirm that a skeleton of it runs.";

const HARNESS: &str = "\
Only this clone has switched. The scripts' new preamble is safe to commit: in any other clone they
go on as before. Once everyone has trycore, run `trycore init --team`.";

const CODEX: &str = "\
Codex skips hooks that you have not trusted, and does not say so. Start `codex` here, trust the
project, then open /hooks and trust each trycore hook. Its sandbox may keep `trycore ops` from the
daemon: `codex mcp add trycore -- trycore mcp` gives it the same commands as tools.";

const GEMINI: &str = "\
Gemini CLI runs these hooks only in a folder that you have trusted, and not under --acp.";

pub fn summary(root: &Path, plan: &Plan, lines: &[Line], dry_run: bool) -> String {
    let hub = match plan.remote_hub() {
        Some(url) => &format!("the hub at {url}"),
        None if plan.setup.is_embedded() => "the embedded hub",
        None => "no hub",
    };
    let state = format!("{}: {} mode, with {hub}.", root.display(), plan.setup.mode);
    let checks = checks(&plan.chosen);
    let files = listing::render(lines) + &checks;
    match (dry_run, lines.is_empty()) {
        (true, _) => {
            format!("{files}\nNothing was changed. Without --dry-run, this sets up {state}")
        }
        (false, true) => format!("trycore is set up in {state} No file needed a change.\n{checks}"),
        (false, false) => format!("trycore is set up in {state}\n\n{files}"),
    }
}

/// The commands that were chosen, and what was left out.
fn checks(chosen: &Chosen) -> String {
    let Chosen { commands, doubts, requires_proof, has_test } = chosen;
    let mut lines = Vec::new();
    if !commands.is_empty() {
        lines.push(format!("The project's commands, which you can change in {CONFIG_FILE}:"));
        let line =
            |it: &Command| format!("  {:<10}{}    # from {}", it.name, it.command, it.source);
        lines.extend(commands.iter().map(line));
    }
    lines.extend(doubts.iter().cloned());
    if !has_test {
        lines.push(format!(
            "No `test` was found. Declare one in {CONFIG_FILE}: it proves the work."
        ));
    } else if *requires_proof {
        lines.push(PROOF.to_owned());
    }
    if lines.is_empty() {
        String::new()
    } else {
        text::printable(&format!("\n{}\n", lines.join("\n")))
    }
}

pub fn guidance(
    plan: &Plan,
    agents: &[HookedCli],
    lines: &[Line],
    kind: Option<ProjectKind>,
    next: &[String],
) -> String {
    let paragraphs = [
        (lines.iter().any(|line| Path::new(&line.path).ends_with(layout::POLICY)), POLICY),
        (kind == Some(ProjectKind::Brownfield), BROWNFIELD),
        (kind == Some(ProjectKind::Greenfield), GREENFIELD),
        (plan.has_harness && plan.scope == Scope::Clone, HARNESS),
        (agents.contains(&HookedCli::Codex), CODEX),
        (agents.contains(&HookedCli::Gemini), GEMINI),
    ];
    let paragraphs = paragraphs.into_iter().filter(|(applies, _)| *applies);
    let paragraphs: String = paragraphs.map(|(_, text)| format!("\n{text}\n")).collect();
    format!("{paragraphs}\nNext:\n  {}", next.join("\n  "))
}

/// Commands, in the order to type them.
pub fn next_steps(
    layout: &Layout,
    request: &Request,
    plan: &Plan,
    kind: Option<ProjectKind>,
) -> Vec<String> {
    let mut steps = Vec::new();
    if request.folder != layout.root() {
        steps.push(format!("cd {}", text::shell_word(&layout.root().to_string_lossy())));
    }
    if plan.scope == Scope::Team {
        steps.extend(commit(layout, plan));
    }
    if kind == Some(ProjectKind::Greenfield) {
        steps.push("trycore hub fact scaffold_confirmed true    # once the skeleton runs".into());
    }
    // The kind of project is recorded once, when the embedded hub is new and so has no epics.
    steps.push(String::from(match (kind, plan.setup.mode) {
        (Some(_), Mode::Dual) => {
            r#"trycore hub epic add CODE --title "…"    # for each of your epics"#
        }
        (Some(_), _) => r#"trycore add "What to build first""#,
        (None, _) if plan.setup.is_embedded() => "trycore hub board",
        (None, _) => "trycore doctor",
    }));
    let agent = request.agents.first().unwrap_or(&HookedCli::Claude).program();
    steps.push(match plan.setup.mode {
        Mode::Runtime => {
            format!(r#"trycore work    # or by hand: {agent} "Claim the next slice and build it""#)
        }
        Mode::Legacy | Mode::Dual => agent.to_owned(),
    });
    steps
}

/// Teammates and new worktrees get the hooks only from a commit.
fn commit(layout: &Layout, plan: &Plan) -> Option<String> {
    let mut names = BTreeSet::new();
    for (path, _) in plan.changes.iter().filter(|(path, _)| !path.ends_with(layout::LOCAL_SETTINGS))
    {
        let Ok(name) = path.strip_prefix(layout.root()) else { continue };
        names.extend(name.iter().next().map(PathBuf::from));
        // Git adds a link, and not the files behind it.
        names.extend(init::name_in_git(layout, path).filter(|real| real != name));
    }
    let words = text::join(names.iter().map(|name| text::shell_word(&name.to_string_lossy())), " ");
    (!names.is_empty()).then(|| format!(r#"git add {words} && git commit -m "Set up trycore""#))
}
