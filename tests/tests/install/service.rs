//! The systemd unit and the launchd agent. A script stands in for the manager's command.

use std::env;

use trycore_tests::sandbox::{
    Repo, Sandbox, is_alive, outlast_an_idle_daemon, program, wait_until,
};

use crate::support::*;

const ODD_NAME: &str = "100% \"sure\" $HOME & <ñ>%h";

/// A repository and a copy of the binaries, both in folders that need escaping.
fn odd_repo(sandbox: &Sandbox) -> Repo {
    let bin = sandbox.top().join("bin 5%i $X");
    std::fs::create_dir(&bin).unwrap();
    for name in ["trycore", "trycored"] {
        let built = trycore_tests::sandbox::binary(name);
        sandbox.program("cp", [built.to_str().unwrap(), bin.to_str().unwrap()]).run().success();
    }
    sandbox.another_repo(ODD_NAME).binaries(&bin)
}

/// `systemctl` and `launchctl` note their arguments in `../calls`, and then run `ending`.
fn with_managers(repo: &Repo, ending: &str) -> Repo {
    for name in ["systemctl", "launchctl"] {
        let script = format!("#!/bin/sh\necho \"$*\" >>../calls\n{ending}\n");
        write_program(repo, format!("../managers/{name}"), &script);
    }
    let rest = env::split_paths(&repo.environment()["PATH"]);
    repo.env("PATH", env::join_paths([repo.path("../managers")].into_iter().chain(rest)).unwrap())
}

#[test]
fn systemd_reads_the_unit_as_it_was_meant() {
    let Some(analyze) = program("systemd-analyze") else { return };
    let sandbox = Sandbox::empty();
    let repo = odd_repo(&sandbox);
    let unit = repo.trycore("service print --manager systemd").success().stdout;
    let file = sandbox.write("trycore.service", unit);
    let verify = || sandbox.program(&analyze, ["verify", "--man=no", file.to_str().unwrap()]);

    verify().run().success().lacks("trycore.service");
    let dump = verify().env("SYSTEMD_LOG_LEVEL", "debug").run();
    let path = repo.environment()["PATH"].to_str().unwrap();
    dump.says(&format!("WorkingDirectory: {}\n", repo.root().display()))
        .says(&format!("Environment: PATH={path}\n"))
        .says("OOMPolicy: continue\n")
        .says("serve --service");
}

#[test]
fn the_launchd_agent_parses_and_names_the_same_paths() {
    let sandbox = Sandbox::empty();
    let repo = odd_repo(&sandbox);
    let xml = repo.trycore("service print --manager launchd").success().stdout;
    let agent = plist::Value::from_reader_xml(xml.as_bytes()).unwrap().into_dictionary().unwrap();

    assert_eq!(agent["WorkingDirectory"].as_string(), repo.root().to_str());
    assert_eq!(agent["ProcessType"].as_string(), Some("Interactive"));
    let daemon = repo.shim().with_file_name("trycored");
    let arguments = [daemon.to_str().unwrap(), "serve", "--service"].map(plist::Value::from);
    assert_eq!(agent["ProgramArguments"].as_array().unwrap(), &arguments);
}

#[test]
fn install_starts_the_job_and_uninstall_removes_it() {
    let sandbox = Sandbox::initialised();
    let repo = with_managers(&sandbox, r#"[ "$1" != list ]"#);
    for (manager, start, stop) in
        [("systemd", "enable --now", "disable --now"), ("launchd", "load -w", "unload")]
    {
        let installed = repo.json(["service", "install", "--manager", manager]);
        let path = installed["path"].as_str().unwrap();
        assert!(path.starts_with(sandbox.home().to_str().unwrap()));
        assert_eq!(repo.read(path), installed["definition"]);
        assert!(repo.read("../calls").contains(start));

        repo.trycore(["service", "uninstall", "--manager", manager]).success();
        assert!(repo.read("../calls").contains(stop) && !repo.exists(path));
    }
    let installed = repo.json("service install");
    repo.trycore("uninstall").success();
    assert!(!repo.exists(installed["path"].as_str().unwrap()));
}

#[test]
fn init_starts_the_service_whose_daemon_it_ended() {
    let sandbox = Sandbox::initialised();
    let repo = with_managers(&sandbox, "");
    repo.trycore("service install").success();
    repo.write("../calls", "");
    repo.trycore("init --mode dual").success();
    assert!(repo.read("../calls").contains("start trycore-"));
}

#[test]
fn a_manager_that_fails_is_quoted() {
    let sandbox = Sandbox::initialised();
    let repo = with_managers(&sandbox, "echo 'Failed to connect to bus' >&2; exit 1");
    repo.trycore("service install").exits(1).says("Failed to connect to bus").says("not running");
    repo.trycore("service uninstall").success().says("Removed");
}

#[test]
fn the_units_command_takes_over_from_a_hooks_daemon_and_stays_when_idle() {
    let repo = Sandbox::initialised();
    let started_by_a_hook = repo.start_daemon();
    let unit = repo.trycore("service print --manager systemd").success().stdout;
    let line = unit.lines().find_map(|line| line.strip_prefix("ExecStart=")).unwrap();
    let argv = shlex::split(line).unwrap();

    let service = repo.program(&argv[0], &argv[1..]).env("TRYCORE_IDLE_EXIT_S", "0.1").spawn();
    wait_until("the service to answer", || repo.daemon_pid() == Some(service.pid()));
    wait_until("the first daemon to be gone", || !is_alive(started_by_a_hook));
    outlast_an_idle_daemon(1);
    assert!(is_alive(service.pid()));
    repo.trycore("stop").success();
    // Anything else, and the manager would start it again.
    service.wait().success();
}
