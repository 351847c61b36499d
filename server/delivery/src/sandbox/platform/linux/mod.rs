//! Landlock, with namespaces for what it cannot do.

mod namespaces;

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io, process};

use caps::{CapSet, Capability};
use landlock::{
    ABI, Access as _, AccessFs, AccessNet, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetError,
    RulesetStatus, Scope, path_beneath_rules,
};

use crate::sandbox::rules::{Access, Rules};
use crate::sandbox::{Mechanism, Unavailable};

/// Makes trycore use no more than this version of Landlock, as on an older kernel.
const VERSION_VARIABLE: &str = "TRYCORE_LANDLOCK_ABI";
const NEWEST: ABI = ABI::V10;
/// Under the first, no file can be moved to another folder, which compilers do.
const OLDEST: ABI = ABI::V2;

/// What root needs to work with files and its own processes. The other capabilities lead out of
/// the sandbox, or into the environment of a process outside it.
const HARMLESS: [Capability; 8] = [
    Capability::CAP_CHOWN,
    Capability::CAP_DAC_OVERRIDE,
    Capability::CAP_FOWNER,
    Capability::CAP_FSETID,
    Capability::CAP_KILL,
    Capability::CAP_NET_BIND_SERVICE,
    Capability::CAP_SETGID,
    Capability::CAP_SETUID,
];

/// The crate keeps the kernel's version to itself, and we must choose between mechanisms by it.
#[allow(unsafe_code)]
fn version() -> ABI {
    const ASK_VERSION: libc::c_uint = 1;
    let no_rules = std::ptr::null::<libc::c_void>();
    // SAFETY: with this flag the call reads no memory and changes nothing.
    let kernel =
        unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, no_rules, 0usize, ASK_VERSION) };
    let limit = env::var(VERSION_VARIABLE).ok().and_then(|limit| limit.parse::<i32>().ok());
    ABI::from(i32::try_from(kernel).unwrap_or(0)).min(limit.map_or(NEWEST, ABI::from))
}

pub fn availability() -> Result<Mechanism, Unavailable> {
    let abi = version();
    if abi < OLDEST {
        return Err(Unavailable("it takes Linux 5.19 or later, with Landlock switched on"));
    }
    let gaps = [
        (ABI::V3, "before Linux 6.2 a command can empty a file that it may not write"),
        (ABI::V6, "before Linux 6.12 it can signal your other processes"),
        (ABI::V9, "before Linux 7.1 it can reach sockets, all of them without user namespaces"),
    ];
    let gaps = gaps.into_iter().filter(|(since, _)| abi < *since).map(|(_, gap)| gap).collect();
    Ok(Mechanism { name: format!("Landlock {}", abi as i32), gaps })
}

/// A path that works in other processes, and after an upgrade has replaced the binary.
pub fn this_program() -> io::Result<PathBuf> {
    Ok(format!("/proc/{}/exe", process::id()).into())
}

pub fn execute(rules: &Rules, argv: &[OsString], env: Vec<(OsString, OsString)>) -> io::Error {
    match (restrict(rules), argv.split_first()) {
        (Ok(()), Some((program, args))) => {
            Command::new(program).args(args).env_clear().envs(env).exec()
        }
        (Ok(()), None) => io::ErrorKind::InvalidInput.into(),
        (Err(error), _) => error,
    }
}

fn restrict(rules: &Rules) -> io::Result<()> {
    let abi = version();
    let covered = if abi < ABI::V9 { &rules.closed_sockets[..] } else { &[] };
    let is_apart =
        (!rules.network || !covered.is_empty()) && namespaces::enter(rules.network, covered)?;
    let denies_network = !rules.network && !is_apart;
    if denies_network && abi < ABI::V4 {
        return Err(io::Error::other("`network = false` needs user namespaces, or Linux 6.7"));
    }
    drop_capabilities().map_err(io::Error::other)?;
    match apply(rules, abi, denies_network).map_err(io::Error::other)? {
        RulesetStatus::NotEnforced => Err(io::Error::other("the kernel did not enforce Landlock")),
        RulesetStatus::FullyEnforced | RulesetStatus::PartiallyEnforced => Ok(()),
    }
}

/// Landlock also sets `no_new_privs`, so running a program does not bring them back.
fn drop_capabilities() -> Result<(), caps::errors::CapsError> {
    let mut kept = caps::read(None, CapSet::Permitted)?;
    kept.retain(|capability| HARMLESS.contains(capability));
    caps::set(None, CapSet::Effective, &kept)?;
    caps::set(None, CapSet::Permitted, &kept)
}

fn apply(rules: &Rules, abi: ABI, denies_network: bool) -> Result<RulesetStatus, RulesetError> {
    let all = AccessFs::from_all(abi);
    let mut ruleset = Ruleset::default().handle_access(all)?;
    if abi >= ABI::V6 {
        ruleset = ruleset.scope(Scope::from_all(abi))?;
    }
    if denies_network {
        ruleset = ruleset.handle_access(AccessNet::from_all(abi))?;
    }
    let devices = AccessFs::MakeBlock | AccessFs::MakeChar;
    let writing = all & !devices & !AccessFs::ResolveUnix;
    // Many tools list each folder above their own, and a right always holds for all below it.
    let mut ruleset = ruleset
        .create()?
        .add_rules(path_beneath_rules(["/"], AccessFs::ReadDir))?
        .add_rules(path_beneath_rules(grants(rules, Access::Read, &[]), AccessFs::from_read(abi)))?
        .add_rules(path_beneath_rules(grants(rules, Access::Write, &[]), writing))?;
    if abi >= ABI::V9 {
        let open = grants(rules, Access::Write, &rules.closed_sockets);
        ruleset = ruleset.add_rules(path_beneath_rules(open, AccessFs::ResolveUnix))?;
    }
    Ok(ruleset.restrict_self()?.ruleset)
}

/// The paths that have `access` throughout, and hold none of `closed`.
fn grants(rules: &Rules, access: Access, closed: &[PathBuf]) -> Vec<PathBuf> {
    let lesser = rules.places.iter().filter(|(_, other)| **other < access).map(|(path, _)| path);
    let exceptions: Vec<&PathBuf> = lesser.chain(closed).collect();
    let places = rules.places.iter().filter(|(_, own)| **own == access);
    places.flat_map(|(place, _)| around(place, &exceptions)).collect()
}

/// Landlock can only allow. So a folder with an exception in it is allowed entry by entry.
fn around(path: &Path, exceptions: &[&PathBuf]) -> Vec<PathBuf> {
    if exceptions.iter().any(|exception| *exception == path) {
        return Vec::new();
    }
    if !exceptions.iter().any(|exception| exception.starts_with(path)) {
        return vec![path.to_owned()];
    }
    let entries = fs::read_dir(path).into_iter().flatten().flatten();
    // A rule on a link would be one on its target, which has its own.
    let entries = entries.filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_symlink()));
    entries.flat_map(|entry| around(&entry.path(), exceptions)).collect()
}
