//! The handle to a hub, and who may be acting through it.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use crate::error::Result;
use crate::groups::Groups;
use crate::model::epic::Epic;
use crate::model::log::LoggedEvent;
use crate::model::project::Project;
use crate::store::{Access, Postgres, Sqlite, Store, Tx};

/// The project that every hub starts with.
pub const DEFAULT_PROJECT: &str = "default";

#[derive(Clone)]
pub struct Options {
    pub lease_ttl: Duration,
    /// Not used on PostgreSQL, where replicas go by the database's clock.
    pub clock: Arc<dyn Fn() -> Timestamp + Send + Sync>,
    /// Requests a second that one token may make to this process; none for no limit.
    pub rate_limit: Option<u32>,
}

impl Default for Options {
    fn default() -> Options {
        Options {
            lease_ttl: Duration::from_secs(300),
            clock: Arc::new(Timestamp::now),
            rate_limit: None,
        }
    }
}

#[derive(Clone)]
pub struct Hub {
    store: Arc<dyn Store>,
    pub(crate) groups: Arc<Groups<Job>>,
    pub(crate) options: Options,
}

/// A transaction on one project. The project and the new events are written when it ends.
pub(crate) struct Work<'t, 'c> {
    pub tx: &'t mut Tx<'c>,
    pub project: Project,
    /// When a lease given or renewed now runs out.
    pub lease_end: Timestamp,
    pub new_events: Vec<LoggedEvent>,
}

/// One request's part in a transaction that several share.
pub(crate) struct Job {
    pub slice: String,
    /// Those of its events.
    pub ids: Vec<String>,
    pub act: Act,
}

pub(crate) type Act = Box<dyn FnOnce(&mut Work, &mut Current, &mut Logged) -> Result<()> + Send>;

/// Those of the acts' ids that the log has, or will have when the transaction ends.
pub(crate) type Logged = HashSet<String>;

/// The epic that a run of events is about. It is read and written once for the whole run.
#[derive(Default)]
pub(crate) struct Current(pub Option<Loaded>);

pub(crate) struct Loaded {
    pub stored: Epic,
    pub epic: Epic,
}

/// Someone who decides, and the project that they are looking at. The name goes in the audit log.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Person {
    pub name: String,
    pub project: String,
}

impl Person {
    /// The user of an embedded hub.
    pub fn owner() -> Person {
        Person { name: "owner".to_owned(), project: DEFAULT_PROJECT.to_owned() }
    }
}

/// The bearer of an agent's token.
#[derive(Clone, Debug)]
pub(crate) struct Bearer {
    pub key: String,
    pub project: String,
}

impl Hub {
    /// Opens the SQLite file at `path`, creating it if need be.
    pub fn open(path: &Path, options: Options) -> Result<Hub> {
        Hub::over(Sqlite::open(path)?, options)
    }

    pub fn in_memory(options: Options) -> Result<Hub> {
        Hub::open(Path::new(":memory:"), options)
    }

    /// Connects to the PostgreSQL database at `url`, and creates the tables if need be.
    /// It may be a list of libpq's keywords too, and libpq's variables and files add to it.
    /// The process must have installed a rustls provider.
    pub fn connect(url: &str, options: Options) -> Result<Hub> {
        Hub::over(Postgres::connect(url)?, options)
    }

    fn over(store: impl Store + 'static, options: Options) -> Result<Hub> {
        let hub = Hub { store: Arc::new(store), groups: Arc::default(), options };
        hub.transact(Access::Write, |tx| tx.add_project(&Project::new(DEFAULT_PROJECT)))?;
        Ok(hub)
    }

    /// Runs `work` in one transaction, which commits if it returns `Ok`.
    pub(crate) fn transact<T>(
        &self,
        access: Access,
        work: impl FnOnce(&mut Tx) -> Result<T>,
    ) -> Result<T> {
        let connection = self.store.begin(access)?;
        let now = connection.clock().unwrap_or_else(|| (self.options.clock)());
        // Clients in other languages read no more than six decimals.
        let now = Timestamp::from_millisecond(now.as_millisecond()).unwrap_or(now);
        let mut tx = Tx::new(connection, now);
        let value = work(&mut tx)?;
        tx.commit()?;
        Ok(value)
    }
}
