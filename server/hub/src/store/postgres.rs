//! The hub in PostgreSQL, which several replicas may share.

use std::time::Duration;

use deadpool_postgres::{Client, Hook, HookError, Manager, Pool, PoolError, TimeoutType};
use jiff::Timestamp;
use refinery::{Migration, Runner, Target};
use rustls::crypto::CryptoProvider;
use rustls::{ClientConfig, RootCertStore};
use tokio::runtime::{Builder, Runtime};
use tokio_postgres::types::ToSql;
use tokio_postgres::{Config, SimpleQueryMessage, Statement};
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
    pool: Pool,
    /// Drives the connections, on the threads that wait for them. It is there until the drop.
    runtime: Option<Runtime>,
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
        let pool = Pool::builder(Manager::new(config, tls()?))
            .max_size(POOL_SIZE)
            .runtime(deadpool_postgres::Runtime::Tokio1)
            .wait_timeout(Some(PATIENCE))
            .post_create(Hook::async_fn(|client: &mut deadpool_postgres::ClientWrapper, _| {
                Box::pin(async {
                    client.batch_execute(SESSION_SETTINGS).await.map_err(HookError::Backend)
                })
            }))
            .build()
            .map_err(Error::storage)?;
        let runtime = Builder::new_current_thread().enable_all().build().map_err(Error::storage)?;
        let store = Postgres { pool, runtime: Some(runtime) };
        let mut client = store.borrow()?;
        store.wait(migrate(&mut client))?;
        Ok(store)
    }

    fn wait<T>(&self, future: impl Future<Output = T>) -> T {
        self.runtime.as_ref().expect("the runtime is taken only by the drop").block_on(future)
    }

    fn borrow(&self) -> Result<Client> {
        self.wait(self.pool.get()).map_err(|error| match error {
            PoolError::Backend(cause) => failed(cause),
            PoolError::Timeout(TimeoutType::Wait) => {
                Error::storage("every connection to it is busy")
            }
            other => Error::storage(other),
        })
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

async fn migrate(client: &mut tokio_postgres::Client) -> Result<()> {
    let refused = |error: refinery::Error| match error.kind() {
        refinery::error::Kind::MissingVersion(_) => {
            Error::storage("it was written by a newer trycore; upgrade this one")
        }
        _ => failed(error),
    };
    let named = |(number, sql): (u32, &&str)| Migration::unapplied(&format!("V{number}__hub"), sql);
    let migrations: Result<Vec<_>, _> = (1..).zip(HUB_POSTGRES).map(named).collect();
    let migrations = migrations.map_err(refused)?;
    // A checksum would differ between builds from checkouts with other line endings.
    let runner = || Runner::new(&migrations).set_abort_divergent(false);

    // Replicas that start together take turns. If this one fails, its session ends with the lock.
    let lock = "SELECT pg_advisory_lock(hashtext('trycore-hub'))";
    client.batch_execute(lock).await.map_err(failed)?;
    // Version 0.1.0 applied the first migration, and counted it in a table of its own.
    let counted = client.query_one("SELECT to_regclass('migrations') IS NOT NULL", &[]).await;
    if counted.and_then(|row| row.try_get(0)).map_err(failed)? {
        runner().set_target(Target::FakeVersion(1)).run_async(client).await.map_err(refused)?;
    }
    runner().set_grouped(true).run_async(client).await.map_err(refused)?;
    client.batch_execute("SELECT pg_advisory_unlock_all()").await.map_err(failed)
}

impl Store for Postgres {
    fn begin(&self, access: Access) -> Result<Box<dyn Connection + '_>> {
        // Every idle connection may have died with a restart of the server.
        let mut stale = self.pool.status().size;
        loop {
            let client = self.borrow()?;
            match self.wait(begin(&client, access)) {
                Ok(began) => {
                    return Ok(Box::new(Open { store: self, client: Some(client), began }));
                }
                Err(error) => {
                    drop(Client::take(client));
                    stale = stale.checked_sub(1).ok_or(error)?;
                }
            }
        }
    }
}

/// Returns the server's time, if this opens a transaction.
async fn begin(client: &Client, access: Access) -> Result<Option<Timestamp>> {
    let level = match access {
        Access::Glance => return client.check_connection().await.map(|()| None).map_err(failed),
        Access::Read => "REPEATABLE READ READ ONLY",
        // Each statement after the project's lock must see what its last holder wrote.
        Access::Write => "READ COMMITTED",
    };
    let sql = format!("BEGIN ISOLATION LEVEL {level}; {MILLISECONDS_NOW}");
    let replies = client.simple_query(&sql).await.map_err(failed)?;
    let time = replies.iter().find_map(|reply| match reply {
        SimpleQueryMessage::Row(row) => Timestamp::from_millisecond(row.get(0)?.parse().ok()?).ok(),
        _ => None,
    });
    time.map(Some).ok_or_else(|| Error::storage("it did not tell the time"))
}

impl Drop for Postgres {
    fn drop(&mut self) {
        // A plain drop of a runtime waits, which panics inside an async task.
        self.runtime.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

struct Open<'a> {
    store: &'a Postgres,
    /// It is there until the drop.
    client: Option<Client>,
    /// The server's time at `BEGIN`, for as long as the transaction is open.
    began: Option<Timestamp>,
}

impl Open<'_> {
    fn client(&self) -> &Client {
        self.client.as_ref().expect("the client is taken only by the drop")
    }

    fn prepare(&self, sql: &str) -> Result<Statement> {
        self.store.wait(self.client().prepare_cached(&sql.replace('?', "$"))).map_err(failed)
    }

    fn end(&mut self, how: &str) -> Result<()> {
        if self.began.is_some() {
            self.store.wait(self.client().batch_execute(how)).map_err(failed)?;
            self.began = None;
        }
        Ok(())
    }
}

impl Connection for Open<'_> {
    fn execute(&mut self, sql: &str, params: &[Param]) -> Result<u64> {
        self.store.wait(self.client().execute(&self.prepare(sql)?, &bind(params))).map_err(failed)
    }

    fn query(&mut self, sql: &str, params: &[Param]) -> Result<Vec<String>> {
        let rows = self.store.wait(self.client().query(&self.prepare(sql)?, &bind(params)));
        rows.map_err(failed)?.iter().map(|row| row.try_get(0).map_err(failed)).collect()
    }

    fn query_locking(&mut self, sql: &str, params: &[Param]) -> Result<Vec<String>> {
        self.query(&format!("{sql} FOR UPDATE"), params)
    }

    fn clock(&self) -> Option<Timestamp> {
        self.began
    }

    fn commit(&mut self) -> Result<()> {
        self.end("COMMIT")
    }
}

impl Drop for Open<'_> {
    fn drop(&mut self) {
        if self.end("ROLLBACK").is_err() {
            drop(self.client.take().map(Client::take));
        }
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

/// The driver keeps the useful part of an error in its sources.
fn failed(error: impl std::error::Error) -> Error {
    let causes = std::iter::successors(error.source(), |cause| cause.source());
    Error::storage(causes.fold(error.to_string(), |text, cause| format!("{text}: {cause}")))
}
