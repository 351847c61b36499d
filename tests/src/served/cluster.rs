//! A throwaway PostgreSQL cluster on loopback.

use std::fs;
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::chown;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::OnceLock;

use nix::unistd::User;
use uuid::Uuid;

use crate::sandbox::{platform, program, wait_until};

/// Debian keeps the server's programs off `PATH`, in `VERSION/bin` under this folder.
const DEBIAN_VERSIONS: &str = "/usr/lib/postgresql";
/// Runs once its stdin closes, which it does however the process that made the cluster ends.
const CLEAN_UP: &str = r#"read -r _; "$0" stop -m immediate -D "$1/data"; rm -rf "$1""#;
const POOL: &str = r#""$0" -q pooler.ini & read -r _; kill -9 $!"#;

/// It is stopped and deleted when dropped, or when this process ends.
pub struct Cluster {
    programs: Programs,
    port: u16,
    password: String,
    janitor: Child,
}

/// It is stopped when dropped, or when this process ends.
pub struct Pooler {
    pub address: String,
    shell: Child,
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
        let password = Uuid::new_v4().simple().to_string();
        Cluster::made_by(
            bin,
            password,
            "initdb",
            "-U trycore -A password --pwfile password -E UTF8",
        )
    }

    /// A server that follows this one, and only reads until it is promoted.
    pub fn standby(&self) -> Cluster {
        let args = format!("-D data -R -c fast -d {}", self.url("postgres"));
        Cluster::made_by(self.programs.bin.clone(), self.password.clone(), "pg_basebackup", &args)
    }

    fn made_by(bin: PathBuf, password: String, program: &str, args: &str) -> Cluster {
        let folder = tempfile::Builder::new().prefix("trycore-pg-").tempdir().unwrap().keep();
        let user = platform::is_root().then(|| User::from_name("nobody").unwrap().unwrap());
        let programs = Programs { bin, folder, user };
        programs.hand_over(&programs.folder);
        let mut janitor = programs.command(Path::new("/bin/sh"));
        janitor.args(["-c", CLEAN_UP]).args([&programs.bin.join("pg_ctl"), &programs.folder]);
        janitor.process_group(0).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let janitor = janitor.spawn().unwrap();

        fs::write(programs.folder.join("password"), &password).unwrap();
        programs.run(program, &format!("{args} --no-sync"));
        let port = free_port();
        let cluster = Cluster { programs, port, password, janitor };
        cluster.configure(&format!(
            "listen_addresses = '127.0.0.1'\nport = {port}\nunix_socket_directories = ''\n\
             max_connections = 300\nwal_retrieve_retry_interval = 100"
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

    /// `HOST:PORT`.
    pub fn address(&self) -> String {
        format!("127.0.0.1:{}", self.port)
    }

    /// PgBouncer in transaction mode, with few sessions. None if it is not installed.
    pub fn pooler(&self) -> Option<Pooler> {
        let (pgbouncer, port, folder) = (program("pgbouncer")?, free_port(), &self.programs.folder);
        fs::write(folder.join("users"), format!("\"trycore\" \"{}\"\n", self.password)).unwrap();
        let settings = format!(
            "[databases]\n* = host=127.0.0.1 port={}\n[pgbouncer]\nlisten_addr = 127.0.0.1\n\
             listen_port = {port}\nunix_socket_dir =\nauth_type = plain\nauth_file = users\n\
             pool_mode = transaction\ndefault_pool_size = 4\nserver_round_robin = 1\n",
            self.port
        );
        fs::write(folder.join("pooler.ini"), settings).unwrap();
        let mut shell = self.programs.command(Path::new("/bin/sh"));
        shell.args(["-c", POOL]).arg(pgbouncer).stdin(Stdio::piped());
        let pooler = Pooler { address: format!("127.0.0.1:{port}"), shell: shell.spawn().unwrap() };
        wait_until("PgBouncer to listen", || TcpStream::connect(&pooler.address).is_ok());
        Some(pooler)
    }

    pub fn promote(&self) {
        self.programs.run("pg_ctl", "promote");
    }

    /// Changes a setting. Open sessions take it up a moment later.
    pub fn set(&self, line: &str) {
        self.configure(line);
        self.programs.run("pg_ctl", "reload");
    }

    /// Lets in only those clients that show the server's own certificate.
    pub fn demand_certificate(&self) {
        let rule = "hostssl all all 127.0.0.1/32 password clientcert=verify-ca\n";
        fs::write(self.programs.folder.join("data/pg_hba.conf"), rule).unwrap();
        self.configure("ssl_ca_file = 'server.crt'");
        self.programs.run("pg_ctl", "restart -l log");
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

impl Drop for Pooler {
    fn drop(&mut self) {
        let _ = self.shell.wait();
    }
}

fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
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
