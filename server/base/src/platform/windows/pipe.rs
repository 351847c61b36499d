//! Both ends of the daemon's named pipe.

use std::error::Error;
use std::path::Path;
use std::time::Duration;
use std::{io, iter};

use interprocess::local_socket::tokio::{Listener, Stream};
use interprocess::local_socket::{GenericFilePath, ListenerOptions, ToFsName};
use interprocess::os::windows::local_socket::ListenerOptionsExt;
use interprocess::os::windows::security_descriptor::SecurityDescriptor;
use tower::BoxError;
use tower::util::ThenLayer;
use trycore_proto::platform::access::User;

/// A pipe has no backlog, so a client that finds it busy tries again, for ten seconds in all.
const BUSY_PAUSE: Duration = Duration::from_millis(5);
const BUSY_RETRIES: u32 = 2000;

/// Listens at `address`, for this user alone. The caller holds the daemon's lock.
pub fn listen(address: &Path) -> io::Result<Listener> {
    let access = SecurityDescriptor::deserialize(&User::current()?.sole_access()?)?;
    let name = address.to_fs_name::<GenericFilePath>()?;
    ListenerOptions::new().name(name).security_descriptor(access).create_tokio()
}

/// A pipe goes with its listener.
pub fn stop_listening(_address: &Path) {}

/// The pipe's access list has turned everyone else away.
pub fn is_same_user(_peer: &Stream) -> bool {
    true
}

/// Points an HTTP client at the daemon's endpoint.
pub fn dial(
    client: reqwest::ClientBuilder,
    base: &'static str,
    address: &Path,
) -> reqwest::ClientBuilder {
    let host = base.trim_start_matches("http://");
    let retry = reqwest::retry::for_host(host).no_budget().max_retries_per_request(BUSY_RETRIES);
    let retry = retry.classify_fn(|attempt| match attempt.error() {
        Some(error) if is_busy(error) => attempt.retryable(),
        _ => attempt.success(),
    });
    client.windows_named_pipe(address).connector_layer(ThenLayer::new(pause_if_busy)).retry(retry)
}

/// reqwest retries at once, which would leave the listener no time.
async fn pause_if_busy<T>(connected: Result<T, BoxError>) -> Result<T, BoxError> {
    if connected.as_ref().is_err_and(|error| is_busy(&**error)) {
        tokio::time::sleep(BUSY_PAUSE).await;
    }
    connected
}

fn is_busy(error: &(dyn Error + 'static)) -> bool {
    let causes = iter::successors(Some(error), |&error| error.source());
    causes.filter_map(|cause| cause.downcast_ref()).any(trycore_proto::platform::is_busy)
}
