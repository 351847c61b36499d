//! The commands that add packages to a project.

use crate::action::Action;
use crate::args::{Args, among};
use crate::packages::Ecosystem;
use crate::paths;
use crate::shell::programs::Process;
use crate::text::Text;

struct Manager {
    ecosystem: Ecosystem,
    verbs: &'static str,
    valued: &'static str,
    /// The options that name the project's folder.
    folder: &'static str,
    /// The options that select members of a workspace.
    members: &'static str,
}

const NPM: Manager = Manager {
    ecosystem: Ecosystem::Npm,
    verbs: "install i in add",
    valued: "--prefix -C -w --workspace --registry --tag --omit --include --cache --loglevel \
        --save-prefix --install-strategy --location --before --cpu --os --userconfig --only",
    folder: "--prefix -C",
    members: "-w --workspace",
};
const PNPM_YARN_BUN: Manager = Manager {
    valued: "-C --dir --cwd -F --filter --registry --reporter --store-dir --network-timeout --mode \
        --cache-folder --modules-folder --mutex --loglevel --backend --filter-prod --test-pattern \
        --changed-files-ignore-pattern --from --include --exclude -j --jobs",
    folder: "-C --dir --cwd",
    members: "-F --filter --filter-prod --include",
    ..NPM
};
const CARGO: Manager = Manager {
    ecosystem: Ecosystem::Cargo,
    verbs: "add",
    valued: "-F --features --rename -p --package --manifest-path --target --git --branch --tag --rev \
        --registry --path --color --config -C -Z",
    folder: "-C",
    members: "-p --package",
};
const PIP: Manager = Manager {
    ecosystem: Ecosystem::Python,
    verbs: "install add",
    valued: "-r --requirement --requirements -c --constraint -e -i --index-url --index --extra-index-url \
        -f --find-links -t --target --prefix --root --python -p --python-version --platform \
        --only-binary --no-binary --upgrade-strategy --trusted-host --timeout --retries --proxy \
        --cache-dir --progress-bar --root-user-action --group -G --optional --extra -E --extras \
        --source --package --directory --project -C --branch --tag --rev --marker -m --script \
        --log --src --cert --report --config-settings --exclude-newer --index-strategy --bounds",
    folder: "--directory --project",
    members: "--package",
};
const POETRY_PDM: Manager = Manager { verbs: "add", ..PIP };

/// What an environment needs before it can install anything.
const PYTHON_INSTALLERS: &str = "pip setuptools wheel uv poetry";

pub fn run(name: &str, words: &[Text], process: &mut Process) {
    let manager = match name {
        "npm" => NPM,
        "pnpm" | "yarn" | "bun" => PNPM_YARN_BUN,
        "cargo" => CARGO,
        "poetry" | "pdm" | "rye" => POETRY_PDM,
        "uv" | "pipenv" | "pip" | "pip3" => PIP,
        _ if name.starts_with("pip3.") => PIP,
        _ => return,
    };
    let args = Args::parse(words, manager.valued);
    let mut members: Vec<String> = args.values(manager.members).map(String::from).collect();
    let command = match args.operands.as_slice() {
        ["workspace", member, command @ ..] => {
            members.push((*member).to_owned());
            command
        }
        ["workspaces", "foreach", command @ ..] | ["pip" | "recursive", command @ ..] => command,
        [toolchain, command @ ..] if toolchain.starts_with('+') => command,
        command => command,
    };
    let packages: Vec<Text> = match command {
        _ if args.has("-g --global --dry-run -h --help --path") => return,
        _ if args.value("--location") == Some("global") => return,
        _ if name != "npm" && args.has("--workspace") => return,
        ["add"] => args.values("--git").map(Text::from).collect(),
        ["pkg", "set", settings @ ..] => {
            settings.iter().filter_map(|s| set_dependency(s)).collect()
        }
        [verb, packages @ ..] if among(verb, manager.verbs) => {
            let is_installer =
                |p: &str| manager.ecosystem == Ecosystem::Python && among(p, PYTHON_INSTALLERS);
            let named = packages.iter().copied().filter(|p| !is_installer(p) && !is_setting(p));
            let editable = args.values("-e").filter(|source| source.contains("://"));
            named.chain(editable).map(Text::from).collect()
        }
        _ => return,
    };
    if !packages.is_empty() {
        let mut dir = process.state.path(args.value(manager.folder).unwrap_or("."));
        if let Some(manifest) = args.value("--manifest-path") {
            dir = paths::join(&dir, &format!("{manifest}/.."));
        }
        let (ecosystem, dir) = (manager.ecosystem, paths::real(&dir));
        process.act(Action::Install { ecosystem, dir, packages, members });
    }
}

/// The value of an option that is not listed here, as in `--audit false`.
fn is_setting(word: &str) -> bool {
    among(word, "true false") || word.parse::<u64>().is_ok()
}

/// `dependencies.react=^19`, as given to `npm pkg set`.
fn set_dependency(setting: &str) -> Option<Text> {
    let (table, name) = setting.split_once('=')?.0.split_once('.')?;
    table.to_lowercase().ends_with("dependencies").then(|| name.into())
}
