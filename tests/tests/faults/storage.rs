//! Disks that are full, read-only or without shared mappings, and a corrupt database.

use std::fs;
use std::path::PathBuf;

use trycore_tests::fake_hub::{Dialect, Enrolled};
use trycore_tests::sandbox::platform::procfs;
use trycore_tests::sandbox::work::{DATABASE, STATE_DIR};
use trycore_tests::sandbox::{Args, Output, Repo, Run, Running, files_under};

use crate::support::{can_use, forbidden_call, working, wrapped};

/// The state folder on a small disk of its own, in a mount namespace that ends with this value.
struct SmallDisk<'a> {
    repo: &'a Repo,
    holder: Running,
}

impl SmallDisk<'_> {
    fn under(repo: &Repo) -> Option<SmallDisk<'_>> {
        (can_use(repo, "unshare --mount") && can_use(repo, "nsenter")).then_some(())?;
        repo.trycore("stop").success();
        let script = format!(
            "cp -a {STATE_DIR} ../state && mount -t tmpfs -o size=8m small {STATE_DIR} && \
             cp -a ../state/. {STATE_DIR} && echo ready && exec sleep 600"
        );
        let mut holder = repo.program("unshare", ["--mount", "sh", "-c", &script]).spawn();
        holder.first_line();
        Some(SmallDisk { repo, holder })
    }

    fn enter(&self) -> String {
        format!("--target {} --mount --wd", self.holder.pid())
    }

    fn command(&self, args: impl Args) -> Run {
        wrapped(self.repo, format!("nsenter {}", self.enter()), args)
    }

    fn trycore(&self, args: impl Args) -> Output {
        self.command(args).run()
    }

    fn shell(&self, line: &str) -> Output {
        self.repo.program("nsenter", self.enter()).args(["sh", "-c", line]).run()
    }

    fn guards_still_deny(&self) {
        self.command("hook PreToolUse").stdin(forbidden_call(self.repo)).run().denied();
    }
}

#[test]
fn on_a_full_disk_no_act_is_acknowledged_unless_stored() {
    let team = Enrolled::working(Dialect::Live);
    let Some(disk) = SmallDisk::under(&team) else { return };
    team.hub.go_offline();
    disk.trycore("ops progress first").success();
    disk.shell(&format!("cat /dev/zero >{STATE_DIR}/filler")).mentions(&["no space"]);

    let mut acknowledged = vec!["first".to_owned()];
    let refusal = (0..500).find_map(|number| {
        let note = format!("{number} {}", "x".repeat(1900));
        let act = disk.trycore(["ops", "progress", &note]);
        acknowledged.extend((act.code == Some(0)).then_some(note));
        (act.code != Some(0)).then_some(act)
    });
    refusal.expect("the disk to fill").exits(1).mentions(&["space", "full"]);
    disk.guards_still_deny();

    disk.shell(&format!("rm {STATE_DIR}/filler")).success();
    disk.trycore("ops progress last").success();
    acknowledged.push("last".to_owned());
    team.hub.heal();
    trycore_tests::sandbox::wait_until("a flush", || disk.trycore("outbox flush").code == Some(0));
    assert_eq!(team.hub.notes(), acknowledged);
    disk.trycore("stop").success();
}

#[test]
fn on_a_read_only_disk_the_cause_is_named_and_guards_deny() {
    let repo = working();
    let Some(disk) = SmallDisk::under(&repo) else { return };
    disk.shell(&format!("mount -o remount,ro,bind {STATE_DIR}")).success();
    disk.trycore("ops progress x").exits(1).mentions(&["read-only"]).says(STATE_DIR);
    disk.guards_still_deny();

    disk.shell(&format!("mount -o remount,rw,bind {STATE_DIR}")).success();
    disk.trycore("ops progress x").success();
    disk.trycore("stop").success();
}

/// NFS and WSL mounts lack the shared mapping on which SQLite's WAL usually depends.
#[test]
fn no_database_needs_a_shared_mapping() {
    let repo = working();
    repo.pass("dor").success();
    let maps = procfs::read(repo.start_daemon(), "maps");
    assert!(maps.contains("trycored") && !maps.contains(STATE_DIR), "a mapped file in {STATE_DIR}");
    let is_index = |file: &PathBuf| file.to_string_lossy().ends_with("-shm");
    assert_eq!(files_under(&repo.path(STATE_DIR)).into_iter().find(is_index), None);
}

#[test]
fn a_corrupt_database_is_kept_aside_and_work_goes_on() {
    let garble_all = |bytes: &mut Vec<u8>| bytes.fill(b'x');
    let garble_pages = |bytes: &mut Vec<u8>| bytes[4096..].fill(b'x');
    for garble in [garble_all, garble_pages] {
        let team = Enrolled::working(Dialect::Live);
        team.trycore("stop").success();
        let database = rusqlite::Connection::open(team.path(DATABASE)).unwrap();
        database.pragma_update(None, "wal_checkpoint", "TRUNCATE").unwrap();
        drop(database);
        let mut bytes = fs::read(team.path(DATABASE)).unwrap();
        garble(&mut bytes);
        team.write(DATABASE, &bytes);

        team.pass("dor").success();
        let is_copy = |file: &PathBuf| fs::read(file).is_ok_and(|kept| kept == bytes);
        let kept = files_under(&team.path(STATE_DIR)).into_iter().find(is_copy).expect("a copy");
        team.trycore("doctor").exits(1).says(kept.file_name().unwrap().to_str().unwrap());
    }
}
