//! The hub in PostgreSQL, which several replicas may share.

mod migrate;
mod settings;
mod tls;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use deadpool_postgres::{
    Client, ClientWrapper, Hook, HookError, Manager, Pool, PoolError, TimeoutType,
};
use jiff::Timestamp;
use tokio::runtime::{Builder, Runtime};
use tokio_postgres::SimpleQueryMessage;
use tokio_postgres::types::{ToSql, Type};

use self::settings::Settings;
pub use self::settings::names_postgres;
use super::{Access, Connection, Param, Store};
use crate::error::{Error, Result};

const POOL_SIZE: usize = 16;
const PATIENCE: Duration = Duration::from_secs(10);
/// A replica that hangs while it holds a project is cut off, and those behind it give up in time.
/// A plan that was made for a small table outlives its growth, so it must use the indexes; the
/// penalty that enforces this would turn the JIT on.
const TUNING: [&str; 4] = [
    "idle_in_transaction_session_timeout = '30s'",
    "lock_timeout = '40s'",
    "enable_seqscan = off",
    "jit = off",
];
/// Whether the server's session began with our own greeting. A pooler opens sessions by itself, and
/// gives them a client's name afterwards.
const IS_OUR_SESSION: &str =
    "SELECT source = 'client' AND setting = $1 FROM pg_settings WHERE name = 'application_name'";
const TIME_AND_ACCESS: &str = "SELECT (extract(epoch FROM clock_timestamp()) * 1000)::bigint,
                                      current_setting('transaction_read_only')";

pub struct Postgres {
    pool: Pool,
    /// A pooler may give each transaction another session. Nothing is then left in one: no setting,
    /// and no prepared statement.
    has_pooler: Arc<AtomicBool>,
    /// Drives the connections, on the threads that wait for them. It is there until the drop.
    runtime: Option<Runtime>,
}

impl Postgres {
    pub fn connect(database: &str) -> Result<Postgres> {
        let Settings { config, trust } = Settings::read(database)?;
        let name = config.get_application_name().unwrap_or_default().to_owned();
        let has_pooler = Arc::new(AtomicBool::new(false));
        let noted = has_pooler.clone();
        let pool = Pool::builder(Manager::new(config, trust.connector()?))
            .max_size(POOL_SIZE)
            .runtime(deadpool_postgres::Runtime::Tokio1)
            .wait_timeout(Some(PATIENCE))
            .post_create(Hook::async_fn(move |client: &mut ClientWrapper, _| {
                let (name, noted) = (name.clone(), noted.clone());
                Box::pin(
                    async move { set_up(client, &name, &noted).await.map_err(HookError::Backend) },
                )
            }))
            .build()
            .map_err(Error::storage)?;
        let runtime = Builder::new_current_thread().enable_all().build().map_err(Error::storage)?;
        let store = Postgres { pool, has_pooler, runtime: Some(runtime) };
        let (keeper, mut client) = (store.borrow()?, store.borrow()?);
        store.wait(migrate::run(&keeper, &mut client))?;
        Ok(store)
    }

    fn has_pooler(&self) -> bool {
        self.has_pooler.load(Relaxed)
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

async fn set_up(
    client: &ClientWrapper,
    name: &str,
    has_pooler: &AtomicBool,
) -> Result<(), tokio_postgres::Error> {
    if client.query_typed_one(IS_OUR_SESSION, &[(&name, Type::TEXT)]).await?.try_get(0)? {
        return client.batch_execute(&tuning("SESSION")).await;
    }
    if !has_pooler.swap(true, Relaxed) {
        tracing::info!("the database is behind a pooler, so no statement is kept prepared");
    }
    Ok(())
}

fn tuning(scope: &str) -> String {
    TUNING.map(|setting| format!("SET {scope} {setting};")).concat()
}

impl Store for Postgres {
    fn begin(&self, access: Access) -> Result<Box<dyn Connection + '_>> {
        // Every idle connection may have died with a restart, or lead to a former primary.
        let mut stale = self.pool.status().size;
        loop {
            let client = self.borrow()?;
            match self.wait(begin(&client, access, self.has_pooler())) {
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
async fn begin(client: &Client, access: Access, tunes: bool) -> Result<Option<Timestamp>> {
    let level = match access {
        Access::Glance => return client.check_connection().await.map(|()| None).map_err(failed),
        Access::Read => "REPEATABLE READ READ ONLY",
        // Each statement after the project's lock must see what its last holder wrote.
        Access::Share | Access::Write => "READ COMMITTED",
    };
    let tuning = if tunes { tuning("LOCAL") } else { String::new() };
    let sql = format!("BEGIN ISOLATION LEVEL {level}; {tuning} {TIME_AND_ACCESS}");
    let replies = client.simple_query(&sql).await.map_err(failed)?;
    let told = replies.iter().find_map(|reply| match reply {
        SimpleQueryMessage::Row(row) => {
            Timestamp::from_millisecond(row.get(0)?.parse().ok()?).ok().zip(row.get(1))
        }
        _ => None,
    });
    match told {
        Some((_, "on")) if access.writes() => Err(Error::storage("it does not allow writes")),
        Some((time, _)) => Ok(Some(time)),
        None => Err(Error::storage("it did not tell the time")),
    }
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
        let (client, sql, params) = (self.client(), sql.replace('?', "$"), bind(params));
        let changed = self.store.wait(async {
            if self.store.has_pooler() {
                return client.execute_typed(&sql, &params).await;
            }
            client.execute(&client.prepare_cached(&sql).await?, &values(&params)).await
        });
        changed.map_err(failed)
    }

    fn query(&mut self, sql: &str, params: &[Param]) -> Result<Vec<String>> {
        let (client, sql, params) = (self.client(), sql.replace('?', "$"), bind(params));
        let rows = self.store.wait(async {
            if self.store.has_pooler() {
                return client.query_typed(&sql, &params).await;
            }
            client.query(&client.prepare_cached(&sql).await?, &values(&params)).await
        });
        rows.map_err(failed)?.iter().map(|row| row.try_get(0).map_err(failed)).collect()
    }

    fn query_locking(&mut self, sql: &str, params: &[Param]) -> Result<Vec<String>> {
        self.query(&format!("{sql} FOR UPDATE"), params)
    }

    /// A row's lock would not do: those who share one pass whoever waits to have it alone.
    fn take_turn(&mut self, project: &str, shared: bool) -> Result<()> {
        let lock = if shared { "pg_advisory_xact_lock_shared" } else { "pg_advisory_xact_lock" };
        let sql = format!("SELECT {lock}(hashtext('trycore-hub'), hashtext(?1))");
        self.execute(&sql, &[project.into()]).map(drop)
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

type Value<'p> = &'p (dyn ToSql + Sync);

fn bind<'p>(params: &'p [Param]) -> Vec<(Value<'p>, Type)> {
    let bind_one = |param: &'p Param| -> (Value<'p>, Type) {
        match param {
            Param::Text(text) => (text, Type::TEXT),
            Param::Int(number) => (number, Type::INT8),
        }
    };
    params.iter().map(bind_one).collect()
}

fn values<'p>(bound: &[(Value<'p>, Type)]) -> Vec<Value<'p>> {
    bound.iter().map(|(value, _)| *value).collect()
}

fn failed(error: impl std::error::Error) -> Error {
    Error::storage(causes(error))
}

/// The driver keeps the useful part of an error in its sources.
fn causes(error: impl std::error::Error) -> String {
    trycore_base::error::Error::with_causes(&error).to_string()
}
