//! The hub in PostgreSQL, which several replicas may share.

use std::collections::HashMap;
use std::mem;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use parking_lot::{Condvar, Mutex};
use postgres::types::ToSql;
use postgres::{Client, Config, SimpleQueryMessage, Statement};
use rustls::crypto::CryptoProvider;
use rustls::{ClientConfig, RootCertStore};
use tokio_postgres_rustls::MakeRustlsConnect;
use trycore_migrations::HUB_POSTGRES;

use super::{Access, Connection, Param, Store};
use crate::error::{Error, Result};

const POOL_SIZE: usize = 16;
const PATIENCE: Duration = Duration::from_secs(10);
/// A replica that hangs while it holds a project is cut off, and those behind it give up in time.
/// A plan that was made for a small table outlives its growth, so it must use the indexes; the
/// penalty that enforces this would turn the JIT on.
const SESSION_SETTINGS: &str = "SET idle_in_transaction_session_timeout = '30s';
    SET lock_timeout = '40s'; SET enable_seqscan = off; SET jit = off";
const MILLISECONDS_NOW: &str = "SELECT (extract(epoch FROM clock_timestamp()) * 1000)::bigint";

pub struct Postgres {
    config: Config,
    tls: MakeRustlsConnect,
    pool: Mutex<Pool>,
    returned: Condvar,
}

#[derive(Default)]
struct Pool {
    idle: Vec<Session>,
    lent: usize,
}

struct Session {
    client: Client,
    prepared: HashMap<String, Statement>,
}

impl Postgres {
    pub fn connect(url: &str) -> Result<Postgres> {
        // The driver lacks libpq's `verify-full`, which is what `require` means with our TLS.
        let url = url.replace("sslmode=verify-full", "sslmode=require");
        let mut config: Config = url.parse().map_err(failed)?;
        config
            .application_name("trycore-hub")
            .connect_timeout(PATIENCE)
            .tcp_user_timeout(3 * PATIENCE);
        let store =
            Postgres { config, tls: tls()?, pool: Mutex::default(), returned: Condvar::new() };
        migrate(&mut store.dial()?.client)?;
        Ok(store)
    }

    fn dial(&self) -> Result<Session> {
        let mut client = self.config.connect(self.tls.clone()).map_err(failed)?;
        client.batch_execute(SESSION_SETTINGS).map_err(failed)?;
        Ok(Session { client, prepared: HashMap::new() })
    }

    /// A place in the pool, with an idle session if there is one.
    fn borrow(&self) -> Result<Open<'_>> {
        let (mut pool, deadline) = (self.pool.lock(), Instant::now() + PATIENCE);
        while pool.lent == POOL_SIZE {
            if self.returned.wait_until(&mut pool, deadline).timed_out() {
                return Err(Error::storage("every connection to it is busy"));
            }
        }
        pool.lent += 1;
        Ok(Open { store: self, session: pool.idle.pop(), began: None })
    }
}

/// The server's certificate is checked against the system's roots, or those in `SSL_CERT_FILE`.
fn tls() -> Result<MakeRustlsConnect> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    let provider =
        CryptoProvider::get_default().ok_or_else(|| Error::storage("no TLS provider"))?;
    let builder = ClientConfig::builder_with_provider(provider.clone());
    let builder = builder.with_safe_default_protocol_versions().map_err(Error::storage)?;
    Ok(MakeRustlsConnect::new(builder.with_root_certificates(roots).with_no_client_auth()))
}

fn migrate(client: &mut Client) -> Result<()> {
    let mut tx = client.transaction().map_err(failed)?;
    // Replicas that start together take turns.
    tx.batch_execute(
        "SELECT pg_advisory_xact_lock(hashtext('trycore-hub'));
         CREATE TABLE IF NOT EXISTS migrations (number BIGINT GENERATED ALWAYS AS IDENTITY)",
    )
    .map_err(failed)?;
    let applied = tx.query("SELECT number FROM migrations", &[]).map_err(failed)?.len();
    let newer = || Error::storage("it was written by a newer trycore; upgrade this one");
    for sql in HUB_POSTGRES.get(applied..).ok_or_else(newer)? {
        tx.batch_execute(&format!("{sql}; INSERT INTO migrations DEFAULT VALUES"))
            .map_err(failed)?;
    }
    tx.commit().map_err(failed)
}

impl Store for Postgres {
    fn begin(&self, access: Access) -> Result<Box<dyn Connection + '_>> {
        let mut open = self.borrow()?;
        // An idle session may have died with a restart of the server.
        if open.begin(access).is_err() {
            open.session = Some(self.dial()?);
            open.begin(access)?;
        }
        Ok(Box::new(open))
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        // Closing a client blocks on a runtime of its own, which panics inside an async task.
        let idle = mem::take(&mut self.pool.get_mut().idle);
        std::thread::spawn(move || drop(idle));
    }
}

struct Open<'a> {
    store: &'a Postgres,
    session: Option<Session>,
    /// The server's time at `BEGIN`, for as long as the transaction is open.
    began: Option<Timestamp>,
}

impl Open<'_> {
    fn session(&mut self) -> Result<&mut Session> {
        self.session.as_mut().ok_or_else(|| Error::storage("not connected"))
    }

    fn begin(&mut self, access: Access) -> Result<()> {
        let client = &mut self.session()?.client;
        let level = match access {
            Access::Glance => return client.check_connection().map_err(failed),
            Access::Read => "REPEATABLE READ READ ONLY",
            // Each statement after the project's lock must see what its last holder wrote.
            Access::Write => "READ COMMITTED",
        };
        let sql = format!("BEGIN ISOLATION LEVEL {level}; {MILLISECONDS_NOW}");
        let time =
            client.simple_query(&sql).map_err(failed)?.iter().find_map(|reply| match reply {
                SimpleQueryMessage::Row(row) => {
                    Timestamp::from_millisecond(row.get(0)?.parse().ok()?).ok()
                }
                _ => None,
            });
        self.began = Some(time.ok_or_else(|| Error::storage("it did not tell the time"))?);
        Ok(())
    }

    fn prepare(&mut self, sql: &str) -> Result<(&mut Client, Statement)> {
        let Session { client, prepared } = self.session()?;
        if !prepared.contains_key(sql) {
            prepared
                .insert(sql.to_owned(), client.prepare(&sql.replace('?', "$")).map_err(failed)?);
        }
        Ok((client, prepared[sql].clone()))
    }
}

impl Connection for Open<'_> {
    fn execute(&mut self, sql: &str, params: &[Param]) -> Result<u64> {
        let (client, statement) = self.prepare(sql)?;
        client.execute(&statement, &bind(params)).map_err(failed)
    }

    fn query(&mut self, sql: &str, params: &[Param]) -> Result<Vec<String>> {
        let (client, statement) = self.prepare(sql)?;
        let rows = client.query(&statement, &bind(params)).map_err(failed)?;
        rows.iter().map(|row| row.try_get(0).map_err(failed)).collect()
    }

    fn query_locking(&mut self, sql: &str, params: &[Param]) -> Result<Vec<String>> {
        self.query(&format!("{sql} FOR UPDATE"), params)
    }

    fn clock(&self) -> Option<Timestamp> {
        self.began
    }

    fn commit(&mut self) -> Result<()> {
        if self.began.is_some() {
            self.session()?.client.batch_execute("COMMIT").map_err(failed)?;
            self.began = None;
        }
        Ok(())
    }
}

impl Drop for Open<'_> {
    fn drop(&mut self) {
        let reusable = self.session.take().and_then(|mut session| {
            let is_clean = self.began.is_none() || session.client.batch_execute("ROLLBACK").is_ok();
            (is_clean && !session.client.is_closed()).then_some(session)
        });
        let mut pool = self.store.pool.lock();
        pool.idle.extend(reusable);
        pool.lent -= 1;
        self.store.returned.notify_one();
    }
}

fn bind<'p>(params: &'p [Param]) -> Vec<&'p (dyn ToSql + Sync)> {
    let bind_one = |param: &'p Param| -> &'p (dyn ToSql + Sync) {
        match param {
            Param::Text(text) => text,
            Param::Int(number) => number,
        }
    };
    params.iter().map(bind_one).collect()
}

/// The driver keeps the useful part of an error in its source.
fn failed(error: postgres::Error) -> Error {
    match std::error::Error::source(&error) {
        Some(cause) => Error::storage(format!("{error}: {cause}")),
        None => Error::storage(error),
    }
}
