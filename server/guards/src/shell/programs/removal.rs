//! Programs that remove files, or wipe what they hold.

use std::path::{Path, PathBuf};

use super::Process;
use crate::action::Change;
use crate::args::Args;
use crate::hazard::{Hazard, Removal};
use crate::paths;
use crate::text::Text;

/// How the names of disks start, below `/dev`.
const DISKS: &str = "sd hd vd xvd nvme mmcblk disk rdisk md dm- mapper/ loop nbd";
const RSYNC_VALUED: &str = "-e --rsh -f --filter --exclude --include --exclude-from --include-from \
    --files-from --chmod --chown --port --timeout --bwlimit --rsync-path --log-file --link-dest";
const RSYNC_DELETING: &str = "--del --delete --delete-before --delete-during --delete-delay \
    --delete-after --delete-excluded";

pub fn run(name: &str, words: &[Text], process: &mut Process) {
    match name {
        "rm" | "unlink" => {
            let args = Args::abbreviating(words, "", "--recursive --force");
            let recursive = args.has("-r -R --recursive");
            remove(&args.operands, recursive, recursive && args.has("-f --force"), process);
        }
        "rimraf" => remove(&Args::parse(words, "").operands, true, false, process),
        "shred" => {
            let valued = "-n --iterations -s --size --random-source";
            wipe(Args::abbreviating(words, valued, "").operands, process);
        }
        "truncate" => {
            let args = Args::abbreviating(words, "-s --size -r --reference", "");
            match args.value("-s --size") {
                Some(size) if size.starts_with(['+', '>', '%']) => {
                    args.operands.iter().for_each(|file| process.edit(file, Change::Unknown));
                }
                _ => wipe(args.operands, process),
            }
        }
        "dd" => wipe(words.iter().filter_map(|word| word.strip_prefix("of=")), process),
        "wipefs" if !Args::parse(words, "").has("-a --all -o --offset") => {}
        "rsync" => rsync(&Args::parse(words, RSYNC_VALUED), process),
        "wipefs" | "mke2fs" | "mkswap" | "blkdiscard" => format(words, process),
        _ if name.starts_with("mkfs") || name.starts_with("newfs") => format(words, process),
        _ => {}
    }
}

pub fn is_disk(path: &str) -> bool {
    let is_named = |name: &str| DISKS.split(' ').any(|start| name.starts_with(start));
    path.strip_prefix("/dev/").is_some_and(is_named)
}

fn remove(operands: &[&str], recursive: bool, sweeping: bool, process: &mut Process) {
    let mut removed = Vec::new();
    for operand in operands.iter().filter(|operand| !operand.is_empty()) {
        let path = process.state.path(operand);
        if process.is_spent() || process.state.disk.is_new(&path) {
            continue;
        }
        let through_link = operand.ends_with('/');
        removed.push(if through_link { paths::real(&path) } else { paths::real_parent(&path) });
        process.edit(operand, Change::Delete);
    }
    if !removed.is_empty() {
        process.endanger_as(sweeping, Hazard::removal(removed, recursive));
    }
}

fn wipe<'a>(files: impl IntoIterator<Item = &'a str>, process: &mut Process) {
    for file in files {
        process.empty(file);
        process.edit(file, Change::Unknown);
    }
}

/// Which options take a value differs for each file system; only a size may follow the device.
fn format(words: &[Text], process: &mut Process) {
    let is_size = |word: &str| word.starts_with(|c: char| c.is_ascii_digit());
    let operands = Args::parse(words, "-t --type -L -n -b -O -E").operands;
    wipe(operands.into_iter().rfind(|operand| !is_size(operand)), process);
}

fn rsync(args: &Args, process: &mut Process) {
    let Some((target, sources)) = args.operands.split_last() else { return };
    if args.has("-n --dry-run --list-only") {
        return;
    }
    if args.has("--remove-source-files") && !is_remote(target) {
        for source in sources.iter().filter(|source| !is_remote(source)) {
            let (from, to) = (process.state.path(source), copy_of(source, target, process));
            if !process.state.disk.earlier.overflowed {
                process.earlier().record_move(&from, &to);
            }
        }
    }
    if !args.has(RSYNC_DELETING) {
        return;
    }
    if is_remote(target) {
        return process.endanger(Hazard::RemoteFiles);
    }
    for source in sources {
        let mirror = copy_of(source, target, process);
        if process.is_spent() || process.state.disk.is_new(&mirror) {
            continue;
        }
        let is_whole = !is_remote(source) && !args.has("--delete-excluded");
        let mirror_of = is_whole.then(|| process.state.path(source));
        let paths = vec![paths::real(&mirror)];
        process.endanger(Hazard::Remove(Removal { paths, recursive: true, mirror_of }));
    }
}

/// Where rsync puts the folder `source`.
fn copy_of(source: &str, target: &str, process: &Process) -> PathBuf {
    let is_content = source.ends_with('/') || source.ends_with('.');
    let name = Path::new(source.rsplit(':').next().unwrap_or(source)).file_name();
    let mut copy = process.state.path(target);
    copy.extend(name.filter(|_| !is_content));
    copy
}

/// `HOST:PATH`. One letter is a drive.
fn is_remote(place: &str) -> bool {
    place.split_once(':').is_some_and(|(host, _)| host.len() > 1 && !host.contains('/'))
}
