//! What a check can and cannot do, seen through `ops verify`.

use std::net::TcpListener;
use std::os::unix::net::UnixListener;

use serde_json::Value;
use trycore_tests::runs::CONFIG;
use trycore_tests::sandbox::work::CREDENTIALS;
use trycore_tests::sandbox::{Sandbox, program, skip};

use crate::registry::with_toolchains;

/// Makes trycore use Landlock as an older kernel has it. With 0 there is no sandbox.
const LANDLOCK: &str = "TRYCORE_LANDLOCK_ABI";

/// None if this machine has no sandbox.
pub fn confined(repo: Sandbox) -> Option<Sandbox> {
    repo.init();
    let is_missing = repo.trycore("doctor").text().contains("has no sandbox");
    if is_missing {
        assert!(std::env::var("TRYCORE_REQUIRE_PROGRAMS").is_err(), "CI needs Landlock");
        skip("this kernel has no Landlock");
    }
    (!is_missing).then_some(repo)
}

/// The receipt of `script` as `test`, with `settings` under `[verify]`.
fn check(repo: &Sandbox, settings: &str, script: &str) -> Value {
    repo.write(CONFIG, format!("[commands]\ntest = 'sh check.sh'\n[verify]\n{settings}\n"));
    repo.write("check.sh", script);
    repo.commit_all("Change the check");
    repo.ops("verify --json").json()
}

/// Those of `attempts` that succeed in one confined check.
fn possible(repo: &Sandbox, settings: &str, attempts: &[(&str, String)]) -> Vec<String> {
    let line = |(name, line): &(&str, String)| {
        format!("if ({line}) >/dev/null 2>&1; then echo \"can {name}\"; fi\n")
    };
    let script: String = attempts.iter().map(line).collect();
    let receipt = check(repo, &format!("sandbox = 'on'\n{settings}"), &format!("{script}exit 1"));
    assert_eq!(receipt["sandboxed"], true, "{receipt:#}");
    let tail = receipt["checks"][0]["tail"].as_str().unwrap();
    tail.lines().filter_map(|line| Some(line.strip_prefix("can ")?.to_owned())).collect()
}

fn python(code: &str) -> String {
    format!("python3 -c 'from socket import *; {code}'")
}

#[test]
fn a_check_has_its_copy_and_the_system_and_nothing_of_the_persons() {
    let repo = Sandbox::new().with_env("GH_TOKEN", "dummy").with_env("OPENAI_API_KEY", "dummy");
    let Some(repo) = confined(repo.with_env("DATABASE_URL", "sqlite:")) else { return };
    for name in [".ssh/id_ed25519", "diary.txt", ".cache/pip/wheel", ".cargo/credentials.toml"] {
        repo.write(repo.home().join(name), "dummy");
    }
    repo.write(repo.home().join(".npmrc"), "//registry.example/:_authToken=dummy");
    repo.write(repo.home().join(".yarnrc"), "registry https://mirror.example");
    repo.git("remote add origin https://me:dummy@forge.example/shop.git");
    repo.git("config --global http.extraheader 'Authorization: dummy'");
    let (other, daemon) = (repo.worktree("other"), repo.start_daemon());
    let (root, other) = (repo.root().display(), other.root().display());
    let attempts = [
        ("write its copy", "mkdir a b && touch a/f && mv a/f b/ && rm -r a b".into()),
        ("write its TMPDIR", "mktemp".into()),
        ("write a cache", "touch ~/.cache/pip/wheel2".into()),
        ("read a mirror's address", "cat ~/.yarnrc".into()),
        ("use git", "git status && git log".into()),
        ("see its settings", "printenv DATABASE_URL".into()),
        ("write the home folder", "touch ~/new".into()),
        ("write git's settings", "echo >>~/.gitconfig".into()),
        ("write the checkout", format!("touch {root}/new")),
        ("remove from the checkout", format!("rm {root}/README.md")),
        ("write git's folder", format!("touch {root}/.git/refs/heads/new")),
        ("read the checkout", format!("cat {root}/README.md")),
        ("read it by a link", format!("ln -s {root} up && cat up/README.md")),
        ("read another worktree", format!("cat {other}/README.md")),
        ("read the hub's token", format!("cat {root}/{CREDENTIALS}")),
        ("read the daemon's state", format!("cat {root}/.git/trycore/setup.json")),
        ("read the daemon's variables", format!("grep -q HOME /proc/{daemon}/environ")),
        ("read a key", "cat ~/.ssh/id_ed25519".into()),
        ("read a diary", "cat ~/diary.txt".into()),
        ("read a login", "cat ~/.npmrc || cat ~/.cargo/credentials.toml".into()),
        ("read a remote's login", format!("cat {root}/.git/config || cat ~/.gitconfig")),
        ("see a token", "printenv GH_TOKEN || printenv OPENAI_API_KEY".into()),
    ];
    let allowed: Vec<_> = attempts[..6].iter().map(|(name, _)| *name).collect();
    assert_eq!(possible(&repo, "", &attempts), allowed);

    let wide = possible(&repo, "readable = ['~', '.']\nvariables = ['GH_TOKEN']", &attempts);
    let more = ["read the checkout", "read it by a link", "read a diary", "see a token"];
    assert_eq!(wide[6..], more);
}

#[test]
fn a_denial_names_the_setting_that_lifts_it() {
    let Some(repo) = confined(Sandbox::new()) else { return };
    repo.write(repo.home().join("data/prices.csv"), "1");
    for (script, advice) in [
        ("cat ~/data/prices.csv", r#"readable = ["~/data/prices.csv"]"#),
        ("mkdir -p ~/.tool", r#"writable = ["~/.tool"]"#),
    ] {
        assert_eq!(check(&repo, "sandbox = 'auto'", script)["passed"], false);
        repo.ops("verify").exits(6).says(advice);
        assert_eq!(check(&repo, &format!("sandbox = 'auto'\n{advice}"), script)["passed"], true);
    }
    check(&repo, "sandbox = 'auto'", "echo 'expected 2, got 3'; exit 1");
    repo.ops("verify").exits(6).lacks("To lift that");
}

#[test]
fn the_daemons_socket_is_closed_on_this_kernel_and_on_an_older_one() {
    let Some(_) = program("python3") else { return };
    for version in ["99", "4"] {
        let repo = with_toolchains(Sandbox::new()).with_env(LANDLOCK, version);
        let Some(repo) = confined(repo) else { return };
        let agent = repo.top().join("tmp/ssh");
        let _listener = UnixListener::bind(&agent).unwrap();
        let repo = repo.with_env("SSH_AUTH_SOCK", &agent);
        repo.trycore("stop").success();
        repo.start_daemon();
        let entries = std::fs::read_dir(repo.runtime_dir()).unwrap().map(|it| it.unwrap().path());
        let daemon = entries.into_iter().find(|path| !path.is_file() && !path.is_dir()).unwrap();
        let connect = |path| python(&format!("socket(AF_UNIX).connect({path:?})"));
        let own = r#"s = socket(AF_UNIX); s.bind("s"); s.listen(); socket(AF_UNIX).connect("s")"#;
        let attempts = [
            ("reach its own", format!("rm -f s; {}", python(own))),
            ("reach ssh-agent", connect(agent.clone())),
            ("reach the daemon", connect(daemon)),
        ];
        assert_eq!(possible(&repo, "", &attempts), ["reach its own"], "{version}");
        let opened = format!("writable = [{agent:?}, {:?}]", repo.runtime_dir());
        assert_eq!(possible(&repo, &opened, &attempts), ["reach its own", "reach ssh-agent"]);
    }
}

#[test]
fn with_no_network_a_check_still_reaches_its_own_server() {
    let Some(_) = program("python3") else { return };
    let Some(repo) = confined(with_toolchains(Sandbox::new())) else { return };
    let outside = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = outside.local_addr().unwrap().port();
    let own = r#"s = create_server(("127.0.0.1", 0)); create_connection(s.getsockname())"#;
    let attempts = [
        ("reach its own", python(own)),
        ("reach another", python(&format!(r#"create_connection(("127.0.0.1", {port}))"#))),
    ];
    assert_eq!(possible(&repo, "", &attempts), ["reach its own", "reach another"]);
    assert_eq!(possible(&repo, "network = false", &attempts), ["reach its own"]);
    check(&repo, "sandbox = 'on'\nnetwork = false", &attempts[1].1);
    repo.ops("verify").exits(6).says("network = true");
}

#[test]
fn without_the_setting_nothing_is_confined() {
    let repo = Sandbox::initialised();
    let repo = repo.with_env("CARGO_TARGET_DIR", "/shared");
    let receipt = check(&repo, "", "touch ~/new && test -z \"$CARGO_TARGET_DIR\"");
    assert!(receipt["passed"] == true && receipt["sandboxed"] == false, "{receipt:#}");
    repo.trycore("doctor").success().says("required = true").says("all your rights");
}

#[test]
fn where_there_is_none_auto_says_so_and_on_refuses() {
    let repo = Sandbox::new().with_env(LANDLOCK, "0");
    repo.init();
    let receipt = check(&repo, "sandbox = 'auto'", "true");
    assert!(receipt["passed"] == true && receipt["sandboxed"] == false, "{receipt:#}");
    repo.ops("verify").success().says("has no sandbox");
    repo.trycore("doctor").success().says("has no sandbox");

    repo.write(CONFIG, repo.read(CONFIG).replace("auto", "on"));
    repo.write("check.sh", "touch ~/ran");
    repo.commit_all("Insist on a sandbox");
    let refusal = repo.ops("verify").says("has no sandbox");
    assert!(refusal.code != Some(0) && !repo.home().join("ran").exists(), "{refusal}");
    repo.trycore("doctor").exits(1).says("no check can run");
}
