//! Works out the rules for one site, from what is on this machine.

use std::fs;
use std::path::{Path, PathBuf};

use trycore_base::layout::STATE_DIR;
use trycore_base::process::Environment;
use trycore_proto::endpoint::Endpoint;
use trycore_proto::repo::Worktree;

use super::rules::{Access, Rules, real};
use super::{Policy, Site, toolchains, variables};

const SYSTEM: &str = "/bin /etc /gnu /lib /lib32 /lib64 /libx32 /nix /opt /proc /sbin /snap /sys \
    /usr /etc/resolv.conf /home/linuxbrew /run/current-system /var/cache /var/lib/dpkg \
    /var/lib/snapd /Applications /Library /System /var/db /var/select";

/// Not the whole of `/dev`, where root could read the disks.
const DEVICES: &str = "/dev/full /dev/null /dev/ptmx /dev/pts /dev/random /dev/shm /dev/tty \
    /dev/urandom /dev/zero";

/// All of the home folder is hidden. These stay so when a folder around them is made readable.
const SECRETS: &str = ".aws .azure .cargo/credentials .cargo/credentials.toml .claude .claude.json \
    .codex .config/gcloud .config/gh .config/git/credentials .config/glab-cli .config/hub \
    .config/opencode .config/pypoetry/auth.toml .docker .gemini .git-credentials .gnupg .kube \
    .local/share/keyrings .local/share/opencode .local/share/uv/credentials .netrc \
    .password-store .pypirc .ssh Library/Keychains";

const SYSTEM_SOCKETS: &str = "/run/containerd/containerd.sock /run/dbus/system_bus_socket \
    /run/docker.sock /run/podman/podman.sock /run/systemd/private";
const SESSION_SOCKETS: &str = "bus docker.sock gnupg/S.gpg-agent gnupg/S.gpg-agent.ssh keyring/ssh \
    podman/podman.sock systemd/private";

/// Also takes out of `env` what would lead a command into the person's checkout.
pub fn rules(policy: &Policy, site: &Site, env: &mut Environment) -> Rules {
    let mut rules =
        Rules { network: policy.network, kept: policy.variables.clone(), ..Rules::default() };
    let (home, checkouts) = (toolchains::home(env), checkouts(site.repository));
    variables::confine(env, site, &checkouts);

    SYSTEM.split_whitespace().for_each(|path| rules.put(path, Access::Read));
    DEVICES.split_whitespace().for_each(|path| rules.put(path, Access::Write));
    if let Some(home) = &home {
        rules.put(home, Access::Hidden);
        SECRETS.split_whitespace().for_each(|name| rules.put(home.join(name), Access::Hidden));
    }
    for checkout in &checkouts {
        rules.put(checkout, Access::Hidden);
        rules.put(checkout.join(STATE_DIR), Access::Hidden);
    }
    admit_history(&mut rules, site);
    toolchains::admit(&mut rules, site.folder, env);

    let main = site.repository.main().map_or(site.repository.root.clone(), |main| main.root);
    let resolve = |written: &String| match (Path::new(written).strip_prefix("~"), &home) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => main.join(written),
    };
    for path in policy.readable.iter().map(resolve) {
        let access = real(&path).map_or(Access::Read, |path| rules.access(&path));
        rules.put(path, access.max(Access::Read));
    }
    let writable: Vec<PathBuf> = policy.writable.iter().map(resolve).collect();
    for path in &writable {
        // A rule can only be tied to what exists. If this fails, so will the command, and say why.
        fs::create_dir_all(path).ok();
        rules.open_whole(path);
    }
    rules.open_whole(site.folder);
    rules.open_whole(site.temp);
    toolchains::spare_git(&rules, env);
    rules.closed_sockets = closed_sockets(site.repository, &writable, env);
    rules
}

/// Lets `program` be run, and read what was installed with it.
pub fn with_program(mut rules: Rules, program: &Path, env: &Environment) -> Rules {
    if let Some(folder) = real(program).as_deref().and_then(Path::parent) {
        toolchains::admit_installation(&mut rules, folder, env);
    }
    rules.offer(program, Access::Read);
    rules
}

/// The top of each of the repository's worktrees.
fn checkouts(repository: &Worktree) -> Vec<PathBuf> {
    let linked = entries(&repository.common_dir.join("worktrees")).filter_map(|git_dir| {
        let link = fs::read_to_string(git_dir.join("gitdir")).ok()?;
        real(git_dir.join(link.trim()).parent()?)
    });
    let main = repository.main().map(|main| main.root);
    linked.chain(main).chain([repository.root.clone()]).collect()
}

/// A copy borrows only the repository's objects. In a linked worktree git must read its settings
/// too, where a remote's URL may hold a token.
fn admit_history(rules: &mut Rules, site: &Site) {
    let common_dir = &site.repository.common_dir;
    let is_linked =
        Worktree::discover(site.folder).is_some_and(|own| own.common_dir == *common_dir);
    // A check could link its copy, so the repository must know the folder too.
    let is_known =
        || real(site.folder).is_some_and(|own| checkouts(site.repository).contains(&own));
    let access = if is_linked && is_known() { Access::Read } else { Access::Hidden };
    rules.put(common_dir, access);
    rules.put(site.repository.state_dir(), Access::Hidden);
    let objects = common_dir.join("objects");
    let alternates = fs::read_to_string(objects.join("info/alternates")).unwrap_or_default();
    let inner = ["lfs", "modules", "worktrees"].map(|name| object_stores(&common_dir.join(name)));
    let borrowed =
        alternates.lines().filter(|line| !line.is_empty()).map(|line| objects.join(line));
    for store in inner.concat().into_iter().chain(borrowed).chain([objects.clone()]) {
        rules.offer(store, Access::Read);
    }
}

/// The folders called `objects` below `folder`.
fn object_stores(folder: &Path) -> Vec<PathBuf> {
    let folders = entries(folder).filter(|path| !path.is_symlink() && path.is_dir());
    let below = |path: PathBuf| match path.file_name().and_then(|name| name.to_str()) {
        Some("objects") => vec![path],
        Some("logs" | "refs") => Vec::new(),
        _ => object_stores(&path),
    };
    folders.flat_map(below).collect()
}

/// Those of every daemon of this user, and of the services that `writable` does not name.
fn closed_sockets(repository: &Worktree, writable: &[PathBuf], env: &Environment) -> Vec<PathBuf> {
    let opened: Vec<PathBuf> = writable.iter().filter_map(|path| real(path)).collect();
    let session = env.get("XDG_RUNTIME_DIR").into_iter().flat_map(|folder| {
        SESSION_SOCKETS.split_whitespace().map(move |name| Path::new(folder).join(name))
    });
    let services = SYSTEM_SOCKETS.split_whitespace().chain(env.get("SSH_AUTH_SOCK"));
    let services = services.map(PathBuf::from).chain(session).filter_map(|path| real(&path));
    let services = services.filter(|socket| !opened.iter().any(|path| socket.starts_with(path)));
    let daemons = entries(Endpoint::of(&repository.common_dir).folder());
    let daemons = daemons.filter_map(|path| real(&path));
    services.chain(daemons).filter(|path| !path.is_dir() && !path.is_file()).collect()
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}
