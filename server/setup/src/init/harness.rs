//! The bash harness that trycore replaces: finding it, and making its scripts step aside.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use trycore_base::error::{Error, Result};
use trycore_base::files::{self, Kind};
use trycore_base::layout::{self, Layout};
use trycore_base::{platform, text};

use super::block::{self, Place};
use super::changes::{Change, Changes, Link, Share};
use super::{claude, hooks};

const HEARTBEAT_PID: &str = ".claude/state/heartbeat.pid";
const HEARTBEAT_SESSIONS: &str = ".claude/state/heartbeat-sessions.json";
/// A heartbeat looks at its sessions every five seconds, unless a request holds it up.
const HEARTBEAT_PATIENCE: Duration = Duration::from_secs(16);

/// What a script does in a clone that is set up.
#[derive(Clone, Copy)]
enum Handover {
    /// Our own hooks and daemon do its work.
    Exit,
    StatusLine,
    /// Forwards to `ops`, with these words before its arguments.
    Ops(&'static str),
}

const SERVED: [(&str, Handover); 19] = [
    ("build-gate-check.sh", Handover::Exit),
    ("context-monitor.sh", Handover::Exit),
    ("context-sync.sh", Handover::Ops("sync ")),
    ("design-source-guard.sh", Handover::Exit),
    ("destructive-guard.sh", Handover::Exit),
    ("dual-compare.sh", Handover::Exit),
    ("event-emitter.sh", Handover::Exit),
    ("gitflow-guard.sh", Handover::Exit),
    ("heartbeat.sh", Handover::Exit),
    ("load-build-state.sh", Handover::Exit),
    ("reflect-nudge.sh", Handover::Exit),
    ("release-gate-nudge.sh", Handover::Exit),
    ("release-ops.sh", Handover::Ops("release ")),
    ("scaffold-guard.sh", Handover::Exit),
    ("session-start.sh", Handover::Exit),
    ("session-stop.sh", Handover::Exit),
    ("slice-ops.sh", Handover::Ops("")),
    ("stack-guard.sh", Handover::Exit),
    ("statusline-bridge.sh", Handover::StatusLine),
];

pub fn is_installed(layout: &Layout, settings: &Value) -> bool {
    scripts(layout.root()).next().is_some()
        || layout.own(layout::HARNESS_VERSION).exists()
        || hooks::handlers(settings).any(is_served)
}

/// Whether a hook or a status line runs a script whose work we do.
pub fn is_served(handler: &Value) -> bool {
    let command = handler["command"].as_str().unwrap_or_default();
    SERVED.iter().any(|(name, _)| command.contains(&format!("/hooks/build/{name}")))
}

fn scripts(root: &Path) -> impl Iterator<Item = (PathBuf, Handover)> {
    let folder = root.join(layout::HARNESS_SCRIPTS);
    let all = SERVED.into_iter().map(move |(name, handover)| (folder.join(name), handover));
    all.filter(|(path, _)| path.is_file())
}

/// Whether the checkout at `root` has a script that would run beside our hooks.
pub fn lacks_preambles(root: &Path) -> bool {
    scripts(root)
        .any(|(path, _)| files::read(&path).is_ok_and(|s| !block::is_in(&s.unwrap_or_default())))
}

pub fn add_preambles(layout: &Layout, changes: &mut Changes) -> Result<()> {
    let title = "in a clone set up by `trycore init`, trycore does this script's work";
    let (share, purpose) = (Share::MarkedBlock, "steps aside in a clone that is set up");
    for (path, handover) in scripts(layout.root()) {
        let with_preamble =
            |script: &[u8]| block::set(script, title, &preamble(handover), Place::AfterShebang);
        if !path.is_symlink() {
            changes.edit(path, (share, purpose), |script| Ok(script.map(with_preamble)))?;
            continue;
        }
        // The harness links each script into its package, which all of its repositories share.
        let target = fs::read_link(&path).map_err(Error::io("read", &path))?;
        let before = Some(target.to_string_lossy().into_owned().into_bytes());
        let after = Some(with_preamble(stand_in(&target).as_bytes()));
        changes.insert(path, Change { before, after, share, link: Link::Replace, purpose });
    }
    Ok(())
}

/// A script that does what a link to `target` did, whether it is run or sourced.
fn stand_in(target: &Path) -> String {
    let folder = if target.is_relative() { r#""$(dirname "$BASH_SOURCE")"/"# } else { "" };
    let script = format!("{folder}{}", text::shell_word(&target.to_string_lossy()));
    format!(
        r#"#!/usr/bin/env bash
# This was a link to the script below.
if [ "$BASH_SOURCE" = "$0" ]; then exec bash {script} "$@"; fi
. {script}
"#
    )
}

/// Tells the preambles which program Claude Code's hooks run. A script steps aside only if it
/// finds that very program, so the old guards stay on whenever ours cannot start.
pub fn name_successor(layout: &Layout) -> Result<()> {
    let path = layout.worktree.state_dir().join("hook-command");
    let settings = claude::Settings::open(layout)?;
    match [&settings.shared, &settings.local].into_iter().find_map(claude::installed_shim) {
        Some(shim) => files::write(&path, shim, Kind::Secret),
        None => files::remove(&path),
    }
}

fn preamble(handover: Handover) -> String {
    let action = match handover {
        Handover::Exit => "exit 0".to_owned(),
        Handover::StatusLine => r#"exec "$trycore" statusline"#.to_owned(),
        Handover::Ops(words) => format!(
            r#"if "$trycore" serves {words}"$@" </dev/null; then exec "$trycore" ops {words}"$@"; fi"#
        ),
    };
    format!(
        r#"if [ "${{BASH_SOURCE:-$0}}" = "$0" ] &&
  trycore=$(exec 2>/dev/null; unset CDPATH; cd "$(dirname "$0")" &&
    cd "$(git rev-parse --git-common-dir)/trycore" && test -f setup.json && cat hook-command) &&
  command -v "$trycore" >/dev/null
then
  {action}
fi
"#
    )
}

/// Has a running heartbeat leave as it does by itself: when no session is registered with it.
/// With the preambles in place nothing registers another. Returns its pid if it stays.
pub fn retire_heartbeat(layout: &Layout) -> Result<Option<u32>> {
    let pid = files::read_optional_text(&layout.own(HEARTBEAT_PID)).ok().flatten();
    let pid = pid.and_then(|pid| pid.trim().parse().ok());
    let Some(pid) = pid.filter(|pid| is_heartbeat(*pid)) else { return Ok(None) };
    files::write(
        &layout.own(HEARTBEAT_SESSIONS),
        json!({"ppids": []}).to_string(),
        Kind::Document,
    )?;
    let deadline = Instant::now() + HEARTBEAT_PATIENCE;
    while is_heartbeat(pid) {
        if Instant::now() > deadline {
            return Ok(Some(pid));
        }
        std::thread::sleep(Duration::from_millis(200));
    }
    Ok(None)
}

fn is_heartbeat(pid: u32) -> bool {
    let words = platform::command_line(pid).unwrap_or_default();
    words.iter().any(|word| word.contains("heartbeat.sh"))
}
