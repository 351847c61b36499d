//! A throwaway Gitea, with the repository `ana/shop` and the reviewer `bo`.

use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::chown;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use nix::unistd::User;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::sandbox::{platform, program, wait_until};
use crate::served::Caller;

/// Serves until its stdin closes, which it does however the test's process ends.
const SERVE: &str = r#""$0" web >log 2>&1 & read -r _; kill -9 $!; wait"#;
const SETTINGS: &str = "
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 30000
[security]
INSTALL_LOCK = true
[api]
; Every list of more than two needs paging.
MAX_RESPONSE_ITEMS = 2
[queue]
TYPE = channel
[actions]
ENABLED = false
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
";

pub struct Gitea {
    /// The repository's API, as its owner.
    pub owner: Caller,
    pub reviewer: Caller,
    stranger: Caller,
    origin: String,
    server: Child,
    _folder: TempDir,
}

impl Gitea {
    /// None if Gitea is not installed: the test is then skipped and should return.
    pub fn start() -> Option<Gitea> {
        let gitea = program("gitea")?;
        let folder = tempfile::Builder::new().prefix("trycore-gitea-").tempdir().unwrap();
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let settings = folder.path().join("custom/conf/app.ini");
        fs::create_dir_all(settings.parent().unwrap()).unwrap();
        fs::write(&settings, SETTINGS.replace("{port}", &port.to_string())).unwrap();
        // Gitea refuses to run as root, so root runs it as nobody.
        let user = platform::is_root().then(|| User::from_name("nobody").unwrap().unwrap());
        for path in settings.ancestors().take(4) {
            chown(path, user.as_ref().map(|user| user.uid.as_raw()), None).unwrap();
        }
        let command = |program: &Path| {
            let mut command = Command::new(program);
            command.current_dir(&folder).env_clear().env("PATH", "/usr/local/bin:/usr/bin:/bin");
            command
                .env("HOME", folder.path())
                .env("GITEA_WORK_DIR", folder.path())
                .env("USER", "git");
            if let Some(user) = &user {
                command.uid(user.uid.as_raw()).gid(user.gid.as_raw());
            }
            command
        };
        let run = |args: &str| {
            let output = command(&gitea).args(args.split(' ')).output().unwrap();
            assert!(output.status.success(), "gitea {args}: {output:?}");
            String::from_utf8(output.stdout).unwrap()
        };
        run("migrate");
        let [ana, bo, eve] = ["ana", "bo", "eve"].map(|name| {
            let said = run(&format!(
                "admin user create --username {name} --email {name}@example.com --random-password \
                 --must-change-password=false --access-token --access-token-scopes all"
            ));
            said.split_whitespace().find(|word| word.len() == 40).expect("a token").to_owned()
        });
        let mut serve = command(Path::new("/bin/sh"));
        let server = serve
            .args(["-c", SERVE])
            .arg(&gitea)
            .stdin(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();

        let origin = format!("127.0.0.1:{port}");
        let api =
            |path: &str, token: &str| Caller::new(format!("http://{origin}/api/v1{path}"), token);
        let site = api("", &ana);
        wait_until("Gitea to answer", || site.send("GET", "/version", "").is_ok());
        site.json("POST", "/user/repos", &json!({ "name": "shop", "private": true })).is(201);
        let [owner, reviewer, stranger] =
            [&ana, &bo, &eve].map(|token| api("/repos/ana/shop", token));
        owner.json("PUT", "/collaborators/bo", &json!({ "permission": "write" })).is(204);
        Some(Gitea { owner, reviewer, stranger, origin, server, _folder: folder })
    }

    /// Makes the repository public, and returns its API as `eve`, who has no part in it.
    pub fn stranger(&self) -> Caller {
        self.owner.json("PATCH", "", &json!({ "private": false })).ok();
        self.stranger.clone()
    }

    pub fn clone_url(&self) -> String {
        format!("http://{}/ana/shop.git", self.origin)
    }

    /// Every pull request, the oldest first.
    pub fn pulls(&self) -> Vec<Value> {
        let page = |page| {
            self.owner
                .get(&format!("/pulls?state=all&sort=oldest&page={page}"))
                .ok()
                .as_array()
                .unwrap()
                .clone()
        };
        (1..).map(page).take_while(|pulls| !pulls.is_empty()).flatten().collect()
    }

    /// Waits until Gitea has taken in the push of `commit` to a pull request.
    pub fn await_head(&self, number: u64, commit: &str) {
        let head = || self.owner.get(&format!("/git/refs/pull/{number}/head")).text;
        wait_until("Gitea to see the push", || head().contains(commit));
    }

    /// `style` is `merge`, `squash` or `rebase`. Gitea refuses while it looks for conflicts.
    pub fn merge(&self, number: u64, style: &str) {
        let merge = || {
            self.reviewer.json("POST", &format!("/pulls/{number}/merge"), &json!({ "Do": style }))
        };
        wait_until("Gitea to merge", || merge().status == 200);
    }
}

impl Drop for Gitea {
    fn drop(&mut self) {
        // Waiting closes its stdin.
        let _ = self.server.wait();
    }
}
