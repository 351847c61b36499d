//! Bringing the database's tables up to date.

use refinery::{Migration, Runner, Target};
use tokio_postgres::Client;
use trycore_migrations::HUB_POSTGRES;

use super::failed;
use crate::error::{Error, Result};

const LOCK: &str = "BEGIN; SET LOCAL idle_in_transaction_session_timeout = 0;
                    SELECT pg_advisory_xact_lock(hashtext('trycore-hub'))";

/// Replicas that start together take turns. A pooler keeps a lock only inside a transaction, and
/// the runner commits its own, so `keeper` holds it. After an error, closing that lets it go.
pub async fn run(keeper: &Client, client: &mut Client) -> Result<()> {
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

    keeper.batch_execute(LOCK).await.map_err(failed)?;
    // Version 0.1.0 applied the first migration, and counted it in a table of its own.
    let counted = client.query_typed_one("SELECT to_regclass('migrations') IS NOT NULL", &[]).await;
    if counted.and_then(|row| row.try_get(0)).map_err(failed)? {
        runner().set_target(Target::FakeVersion(1)).run_async(client).await.map_err(refused)?;
    }
    runner().set_grouped(true).run_async(client).await.map_err(refused)?;
    keeper.batch_execute("COMMIT").await.map_err(failed)
}
