//! A daemon that is killed or asleep, a lease that is lost, and a disk that is full.

use std::time::Duration;
use std::{env, thread};

use trycore_tests::agent_clis::fake::{Act, Fake};
use trycore_tests::landing::LANDED;
use trycore_tests::runs::Project;
use trycore_tests::runs::script::build;
use trycore_tests::sandbox::platform::{Signal, signal};
use trycore_tests::sandbox::{Run, Running, Sandbox, is_alive, skip, wait_until};

use crate::{WORK, await_news, backlog, on, work};

/// There is a kill for every two epics. `TRYCORE_SEED` chooses other instants.
#[test]
fn each_epic_lands_once_however_the_daemon_is_killed() {
    let (count, seed) = (30, env::var("TRYCORE_SEED").map_or(17, |seed| seed.parse().unwrap()));
    let (project, mut random) = (backlog(count), fastrand::Rng::with_seed(seed));
    let turns = |number: usize| project.prompts(&format!("task EP-{number:03}"));
    let mut reported = 0.0;
    for number in (1..count).step_by(2) {
        project.trycore(format!("{WORK} --agents 4 --detach")).success();
        wait_until("a turn", || !turns(number).is_empty());
        let spent = project.json("work status")["spent_usd"].as_f64().unwrap();
        assert!(spent >= reported, "{spent} after {reported}");
        reported = spent;
        thread::sleep(Duration::from_millis(random.u64(..900)));
        project.kill_daemon();
    }
    let digest = work(&project, "--agents 4", 0);
    let mut landed = project.landings(LANDED);
    landed.sort();
    assert_eq!(landed, Vec::from_iter((1..=count).map(|number| format!("EP-{number:03}"))));
    let runs = project.json("run list");
    let logged = runs.as_array().unwrap().iter().map(|run| {
        let status = project.json(["run", "status", run["id"].as_str().unwrap()]);
        status["spent_usd"].as_f64().unwrap_or_default()
    });
    assert_eq!(digest["spent_usd"], logged.sum::<f64>());
    // Each turn that gets as far reports $0.25, and each epic needs one that does.
    let paid_turns = (digest["spent_usd"].as_f64().unwrap() / 0.25) as usize;
    assert!((count..=(1..=count).flat_map(turns).count()).contains(&paid_turns), "{paid_turns}");
    assert_eq!(project.git("worktree list").lines().count(), 1);
    assert!((1..=count).flat_map(turns).all(|turn| !turn.folder.exists()));
    wait_until("every agent to end", || (1..=count).flat_map(turns).all(|it| !is_alive(it.pid)));
}

/// Its one epic's agent writes a file, and then waits for `go`.
fn with_short_leases() -> Project {
    let sandbox = Sandbox::new().with_env("TRYCORE_LEASE_TTL_S", "1");
    sandbox.init();
    let project = Project::within(sandbox);
    project.trycore("add Part").success();
    let half = [Act::write("src/half.txt", "half"), Act::Cost(1.0)];
    project.script(on("EP-001", half.into_iter().chain([Act::AwaitFile(project.scratch("go"))])));
    project
}

#[test]
fn a_lost_lease_stops_the_agent_and_loses_no_work() {
    let project = with_short_leases();
    let running = project.command(format!("{WORK} --agents 1")).spawn();
    wait_until("the spend", || project.json("work status")["spent_usd"] == 1.0);
    project.script(Fake::new());
    project.trycore("hub epic release EP-001").success();
    running.wait().success().says("has lost its lease").lacks("failed attempt");
    assert_eq!(project.git(format!("show {LANDED}:src/half.txt")), "half");
}

#[test]
fn a_sleep_that_outlasts_the_leases_loses_no_work() {
    let project = with_short_leases();
    let running = project.command(WORK).spawn();
    wait_until("the spend", || project.json("work status")["spent_usd"] == 1.0);
    let daemon = project.daemon_pid().unwrap();
    signal(daemon, Signal::SIGSTOP);
    thread::sleep(Duration::from_secs(2));
    project.write(project.scratch("go"), "");
    signal(daemon, Signal::SIGCONT);
    running.wait().success().lacks("failed attempt");
    assert_eq!(project.landings(LANDED), ["EP-001"]);
    assert_eq!(project.git(format!("show {LANDED}:src/half.txt")), "half");
}

/// The git directory on a small disk of its own, in a mount namespace that ends with this value.
struct SmallDisk<'a> {
    project: &'a Project,
    holder: Running,
}

impl SmallDisk<'_> {
    fn under(project: &Project) -> Option<SmallDisk<'_>> {
        if project.program("sh", ["-c", "unshare --mount nsenter --version"]).run().code != Some(0)
        {
            skip("there are no mount namespaces here");
            return None;
        }
        project.trycore("stop").success();
        let mount = "cp -a .git ../git && mount -t tmpfs -o size=32m small .git && \
                     cp -a ../git/. .git && echo ready && exec sleep 600";
        let mut holder = project.program("unshare", ["--mount", "sh", "-c", mount]).spawn();
        holder.first_line();
        Some(SmallDisk { project, holder })
    }

    fn shell(&self, line: &str) -> Run {
        let enter = format!("--target {} --mount --wd sh -c", self.holder.pid());
        self.project.program("nsenter", enter).args([line])
    }

    fn command(&self, args: &str) -> Run {
        self.shell(&format!("{} {args}", self.project.shim().display()))
    }

    fn fill(&self) {
        self.shell("cat /dev/zero >.git/filler").run().mentions(&["no space"]);
    }

    fn free(&self) {
        self.shell("rm .git/filler").run().success();
    }
}

#[test]
fn a_full_disk_pauses_the_work_until_it_is_freed() {
    let project = backlog(2);
    let Some(disk) = SmallDisk::under(&project) else { return };
    let go = project.scratch("go");
    project
        .script(on("EP-001", [build("src/a.txt", "a"), vec![Act::AwaitFile(go.clone())]].concat()));
    let mut running = disk.command(&format!("{WORK} --agents 1")).spawn();
    project.await_job("task EP-001");
    disk.fill();
    project.write(go, "");
    await_news(&mut running, "Paused until");
    disk.free();
    running
        .wait()
        .success()
        .mentions(&["space", "2 landed"])
        .lacks("failed attempt")
        .lacks("run resume");
    assert_eq!(disk.shell(&format!("git show {LANDED}:src/a.txt")).run().stdout, "a");
    disk.command("stop").run().success();
}

#[test]
fn a_run_that_a_full_disk_has_stopped_names_the_disk_and_can_be_resumed() {
    let project = Project::new();
    let Some(disk) = SmallDisk::under(&project) else { return };
    let go = project.scratch("go");
    let acts = [build("src/{folder}.txt", "built"), vec![Act::AwaitFile(go.clone())]].concat();
    project.script(Fake::new().when("# trycore: task ", acts));
    let running = disk.command("run start shop 'Add a cart'").spawn();
    wait_until("the spend", || {
        let status = disk.command("run status --json").run();
        status.code == Some(0) && status.json()["spent_usd"] == 0.5
    });
    disk.fill();
    project.write(go, "");
    running.wait().exits(2).mentions(&["disk", "run resume"]).lacks("daemon");
    disk.free();
    disk.command("run resume").run().success().says("2 of 2 tasks delivered");
    assert_eq!(disk.command("run status --json").run().json()["spent_usd"], 1.0);
    disk.command("stop").run().success();
}
