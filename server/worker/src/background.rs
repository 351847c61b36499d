//! The runtime for work that starts processes and reads their output, away from the hooks' thread.

use std::sync::{LazyLock, mpsc};

use tokio::runtime::{Builder, Handle, Runtime, RuntimeFlavor};
use trycore_base::error::{Error, Result};

static RUNTIME: LazyLock<Result<Runtime>> = LazyLock::new(|| {
    let built =
        Builder::new_multi_thread().worker_threads(2).thread_name("work").enable_all().build();
    built.map_err(Error::new)
});

/// Its threads begin at the first call.
pub fn handle() -> Result<Handle> {
    RUNTIME.as_ref().map(|runtime| runtime.handle().clone()).map_err(Clone::clone)
}

/// Runs `work` there, to its end even if this future is dropped.
pub async fn run<T: Send + 'static>(
    work: impl Future<Output = Result<T>> + Send + 'static,
) -> Result<T> {
    handle()?.spawn(work).await.map_err(Error::new)?
}

/// As [`run`], for a function that cannot await. Never call it on the hooks' thread.
pub fn wait_for<T: Send + 'static>(work: impl Future<Output = T> + Send + 'static) -> Result<T> {
    let (done, result) = mpsc::channel();
    handle()?.spawn(async move { done.send(work.await).ok() });
    let wait = || result.recv().map_err(Error::new);
    match Handle::try_current().map(|current| current.runtime_flavor()) {
        // This may be the very thread that is to run `work`.
        Ok(RuntimeFlavor::MultiThread) => tokio::task::block_in_place(wait),
        _ => wait(),
    }
}
