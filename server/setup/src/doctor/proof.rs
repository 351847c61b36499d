//! The checks of what proves a slice: its commands, the sandbox, and a run on a clean copy.

use std::env;

use tokio::process::Command;
use trycore_base::layout::Layout;
use trycore_base::{files, text};
use trycore_delivery::Receipt;
use trycore_delivery::detect::{Detected, Name};
use trycore_delivery::sandbox::{self, Mode};
use trycore_delivery::settings::{CONFIG_FILE, Settings};

use super::Check;
use crate::detection;

/// Of a failed check's output.
const LINES_SHOWN: usize = 8;

/// Settings that do not parse are another check's to report.
pub async fn proof(layout: &Layout) -> Vec<Check> {
    let text = layout.first_existing(CONFIG_FILE).map(|path| files::read_text(&path)).transpose();
    let Ok(settings) = text.and_then(|text| Settings::parse(&text.unwrap_or_default())) else {
        return Vec::new();
    };
    let mut checks = vec![
        commands(layout, &settings),
        required(&settings),
        confinement(settings.verify.sandbox),
    ];
    if !settings.checks().is_empty() {
        checks.push(clean_copy(layout, settings.verify.required).await);
    }
    checks
}

/// Where nothing is required, failing checks stop nobody, and so do not fail `doctor`.
async fn clean_copy(layout: &Layout, is_required: bool) -> Check {
    const NAME: &str = "clean copy";
    let problem = |detail: String, remedy: String| match is_required {
        true => Check::fail(NAME, detail, remedy),
        false => Check::advise(NAME, detail, remedy),
    };
    let receipt = match verify(layout).await {
        Ok(receipt) => receipt,
        Err(why) => return problem(why, "Mend that, and try `trycore ops verify`.".to_owned()),
    };
    let Some(failed) = receipt.failure() else {
        return Check::pass(NAME, "the checks pass on a clean copy");
    };
    let lines: Vec<&str> = failed.tail.lines().filter(|line| !line.trim().is_empty()).collect();
    let last = lines[lines.len().saturating_sub(LINES_SHOWN)..].iter();
    let last = text::join(last.map(|line| format!("\n{}", text::line(line, 600))), "");
    let remedy = "`trycore ops verify` shows more. If it passes in your checkout, the copy lacks \
        something: declare `install`, or list an ignored file under [verify] `copy`.";
    problem(format!("{failed}{last}"), remedy.to_owned())
}

/// Asks as an agent would, so that the answer is the one that an agent gets.
async fn verify(layout: &Layout) -> Result<Receipt, String> {
    let ask = async {
        let mut ops = Command::new(env::current_exe()?);
        ops.args(["ops", "verify", "--json"]).current_dir(layout.root()).output().await
    };
    let answer = ask.await.map_err(|error| error.to_string())?;
    serde_json::from_slice(&answer.stdout)
        .map_err(|_| text::excerpt(&String::from_utf8_lossy(&answer.stderr)))
}

fn commands(layout: &Layout, settings: &Settings) -> Check {
    const NAME: &str = "commands";
    let Detected { commands, doubts } = detection::commands_in(layout.root());
    let is_missing = |name: &Name| !settings.commands.contains_key(&name.to_string());
    let missing = commands.iter().filter(|(name, _)| is_missing(name));
    let missing =
        missing.map(|(name, found)| format!("`{name} = {:?}`", found.command.to_string()));
    let missing = text::join(missing, ", ");
    let detail = match &settings.checks()[..] {
        [] => "no check is declared, so nothing is measured".to_owned(),
        checks => format!("the checks are {}", text::join(checks.iter().map(|c| c.0), ", ")),
    };
    if !missing.is_empty() {
        Check::advise(NAME, detail, format!("[commands] in {CONFIG_FILE} could have {missing}."))
    } else if is_missing(&Name::Test) {
        let declare = format!("Declare `test` under [commands] in {CONFIG_FILE}.");
        Check::advise(NAME, detail, text::join(doubts.iter().chain([&declare]), " "))
    } else {
        Check::pass(NAME, detail)
    }
}

fn required(settings: &Settings) -> Check {
    match settings.verify.required {
        true => Check::pass("proof", "tdd and dod pass only once the checks do"),
        false => Check::advise(
            "proof",
            "a gate passes on the agent's word",
            format!("Set `required = true` under [verify] in {CONFIG_FILE}."),
        ),
    }
}

fn confinement(mode: Mode) -> Check {
    const NAME: &str = "sandbox";
    let set_auto = format!("Set `sandbox = \"auto\"` under [verify] in {CONFIG_FILE}.");
    match (mode, sandbox::availability()) {
        (Mode::Off, Ok(_)) => Check::advise(NAME, "checks run with all your rights", set_auto),
        (Mode::On, Err(why)) => {
            Check::fail(NAME, format!("no check can run, since {why}"), set_auto)
        }
        (Mode::Off | Mode::Auto, Err(why)) => Check::advise(
            NAME,
            format!("checks run with all your rights, since {why}"),
            "Work in a container or a virtual machine, if you do not trust what agents write.",
        ),
        (Mode::Auto | Mode::On, Ok(mechanism)) => {
            let gaps = mechanism.gaps.iter().map(|gap| format!("; {gap}"));
            Check::pass(NAME, format!("{mechanism} confines the checks{}", text::join(gaps, "")))
        }
    }
}
