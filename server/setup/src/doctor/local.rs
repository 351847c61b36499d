//! The checks that need only files, and so work when the daemon does not.

use std::{env, fs};

use serde_json::Value;
use trycore_base::{clock, files, layout, platform};
use trycore_proto::endpoint::Endpoint;
use trycore_proto::local;
use trycore_worker::agent::View;
use trycore_worker::credentials::Credentials;
use trycore_worker::settings::{Mode, Settings};
use trycore_worker::store;

use super::Check;
use crate::init;

pub fn files_and_settings(view: &View, settings: &Settings) -> Vec<Check> {
    let state_dir = view.layout.worktree.state_dir();
    let mut broken = view.settings.problems(settings);
    broken.extend(mistyped_durations());
    let others = [layout::SETTINGS, layout::LOCAL_SETTINGS, layout::ASSET_TYPES];
    let unparsed =
        others.iter().filter_map(|name| files::read_json::<Value>(&view.layout.own(name)).err());
    let credentials = view.layout.own(layout::CREDENTIALS);
    broken.extend(
        unparsed.chain(Credentials::load(&credentials).err()).map(|error| error.to_string()),
    );
    if settings.mode != Mode::Runtime {
        broken.extend(view.build_state().and_then(|parsed| (*parsed).as_ref().err().cloned()));
    }

    let unignored = credentials.exists().then(|| init::check_token_is_ignored(&view.layout).err());
    let exposed = [credentials, state_dir.clone()]
        .into_iter()
        .filter(|path| path.exists() && !platform::is_private(path));
    let mut exposed: Vec<_> =
        exposed.map(|path| format!("{} is open to other users", path.display())).collect();
    exposed.extend(
        Endpoint::of(&view.layout.worktree.common_dir)
            .check_folder()
            .err()
            .map(|error| error.to_string()),
    );

    let corrupt = store::corrupt_files(&state_dir);
    let corrupt: Vec<_> = corrupt
        .iter()
        .map(|path| format!("{} was corrupt and is set aside", path.display()))
        .collect();
    vec![
        Check::unless(
            "settings",
            &broken,
            "every file parses",
            "Correct the variable, or the file at that line and column.",
        ),
        match unignored.flatten() {
            Some(fault) => Check::fail("permissions", fault, "`trycore init` may do that for you."),
            None => Check::unless(
                "permissions",
                &exposed,
                "the token and the state are private",
                platform::HOW_TO_MAKE_PRIVATE,
            ),
        },
        Check::unless(
            "database",
            &corrupt,
            "none was set aside",
            "Undelivered events may be in it: try `sqlite3 FILE .recover`, and then delete it.",
        ),
    ]
}

/// The variables that give seconds, and hold something else.
fn mistyped_durations() -> impl Iterator<Item = String> {
    let is_seconds = |name: &str| name.starts_with("TRYCORE_") && name.ends_with("_S");
    let names = env::vars_os().filter(|(_, value)| !value.is_empty());
    (names.filter_map(|(name, _)| name.into_string().ok()))
        .filter(move |name| is_seconds(name) && clock::seconds_from_env(name).is_none())
        .map(|name| format!("{name} is not a number of seconds, and is ignored"))
}

pub fn versions(daemon_version: &str) -> Check {
    let ours = local::version();
    let shim = env::current_exe()
        .map(|path| path.with_file_name(format!("trycore{}", env::consts::EXE_SUFFIX)));
    // The shim hands `--version` to us, so its own is read from its stamp.
    let stamp = format!("{}{ours}", local::STAMP_PREFIX);
    let has_our_stamp =
        |binary: Vec<u8>| binary.windows(stamp.len()).any(|window| window == stamp.as_bytes());
    let faults = [
        (!shim.and_then(fs::read).is_ok_and(has_our_stamp)).then(|| {
            format!("the trycore beside trycored {ours} is missing or of another version")
        }),
        (daemon_version != ours)
            .then(|| format!("the running daemon is {daemon_version}, and this is {ours}")),
    ];
    let faults: Vec<_> = faults.into_iter().flatten().collect();
    Check::unless(
        "versions",
        &faults,
        &format!("shim and daemon are {ours}"),
        "Install both again, and run `trycore stop`.",
    )
}
