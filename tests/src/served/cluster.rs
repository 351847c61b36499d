//! A throwaway PostgreSQL cluster on loopback.

use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::chown;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::OnceLock;

use nix::unistd::User;
use uuid::Uuid;

use crate::sandbox::{platform, program};

/// Debian keeps the server's programs off `PATH`, in `VERSION/bin` under this folder.
const DEBIAN_VERSIONS: &str = "/usr/lib/postgresql";
/// Runs once its stdin closes, which it does however the process that made the cluster ends.
const CLEAN_UP: &str = r#"read -r _; "$0" stop -m immediate -D "$1/data"; rm -rf "$1""#;

/// It is stopped and deleted when dropped, or when this process ends.
pub struct Cluster {
    programs: Programs,
    port: u16,
    password: String,
    janitor: Child,
}

struct Programs {
    bin: PathBuf,
    folder: PathBuf,
    /// PostgreSQL refuses to run as root, so root runs it as this user.
    user: Option<User>,
}

impl Cluster {
    /// None if PostgreSQL is not installed: the test is then skipped and should return.
    pub fn start() -> Option<Cluster> {
        find_programs().map(Cluster::create)
    }

    pub(super) fn shared() -> Option<&'static Cluster> {
        static SHARED: OnceLock<Cluster> = OnceLock::new();
        find_programs().map(|bin| SHARED.get_or_init(|| Cluster::create(bin)))
    }

    fn create(bin: PathBuf) -> Cluster {
        let folder = tempfile::Builder::new().prefix("trycore-pg-").tempdir().unwrap().keep();
        let user = platform::is_root().then(|| User::from_name("nobody").unwrap().unwrap());
        let programs = Programs { bin, folder, user };
        programs.hand_over(&programs.folder);
        let mut janitor = programs.command(Path::new("/bin/sh"));
        janitor.args(["-c", CLEAN_UP]).args([&programs.bin.join("pg_ctl"), &programs.folder]);
        janitor.process_group(0).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let janitor = janitor.spawn().unwrap();

        let password = Uuid::new_v4().simple().to_string();
        fs::write(programs.folder.join("password"), &password).unwrap();
        programs.run("initdb", "-U trycore -A password --pwfile password -E UTF8 --no-sync");
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let cluster = Cluster { programs, port, password, janitor };
        cluster.configure(&format!(
            "listen_addresses = '127.0.0.1'\nport = {port}\nunix_socket_directories = ''\n\
             max_connections = 300"
        ));
        cluster.resume();
        cluster
    }

    /// The URL of a new, empty database.
    pub fn create_database(&self) -> String {
        let name = format!("hub_{}", Uuid::new_v4().simple());
        let mut client = postgres::Client::connect(&self.url("postgres"), postgres::NoTls).unwrap();
        client.batch_execute(&format!("CREATE DATABASE {name}")).unwrap();
        self.url(&name)
    }

    pub fn url(&self, database: &str) -> String {
        format!("postgres://trycore:{}@127.0.0.1:{}/{database}", self.password, self.port)
    }

    /// Stops the server without a checkpoint, so that it must recover when it is resumed.
    pub fn crash(&self) {
        self.programs.run("pg_ctl", "stop -m immediate");
    }

    pub fn resume(&self) {
        self.programs.run("pg_ctl", "start -l log");
    }

    /// Offers TLS from now on, with this certificate and key in PEM.
    pub fn offer_tls(&self, certificate: &str, key: &str) {
        for (name, pem) in [("data/server.crt", certificate), ("data/server.key", key)] {
            let path = self.programs.folder.join(name);
            fs::write(&path, pem).unwrap();
            platform::set_mode(&path, 0o600);
            self.programs.hand_over(&path);
        }
        self.configure("ssl = on");
        self.programs.run("pg_ctl", "restart -l log");
    }

    fn configure(&self, lines: &str) {
        let path = self.programs.folder.join("data/postgresql.conf");
        fs::write(&path, format!("{}{lines}\n", fs::read_to_string(&path).unwrap())).unwrap();
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        // Waiting closes its stdin.
        let _ = self.janitor.wait();
    }
}

impl Programs {
    fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.folder).env_clear();
        command.env("PATH", "/usr/bin:/bin").env("LC_ALL", "C").env("PGDATA", "data");
        if let Some(user) = &self.user {
            command.uid(user.uid.as_raw()).gid(user.gid.as_raw());
        }
        command
    }

    #[track_caller]
    fn run(&self, name: &str, args: &str) {
        let output = self.command(&self.bin.join(name)).args(args.split(' ')).output().unwrap();
        let log = || fs::read_to_string(self.folder.join("log")).unwrap_or_default();
        assert!(output.status.success(), "{name} {args}: {output:?}\n{}", log());
    }

    fn hand_over(&self, path: &Path) {
        chown(path, self.user.as_ref().map(|user| user.uid.as_raw()), None).unwrap();
    }
}

/// The folder of `initdb` and `pg_ctl`.
fn find_programs() -> Option<PathBuf> {
    let versions = fs::read_dir(DEBIAN_VERSIONS).into_iter().flatten().flatten();
    let installed = versions.map(|version| version.path().join("bin/initdb"));
    let initdb = installed.filter(|path| path.is_file()).max().or_else(|| program("initdb"))?;
    Some(platform::real_path(&initdb).parent()?.to_owned())
}
