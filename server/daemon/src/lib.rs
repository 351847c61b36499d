//! The daemon: its lock, socket, routes and timer, and the hosting of hub, runs and console.
//!
//! [`api`] is the table of local routes, which [`client`] calls and [`serve`] answers.

pub mod api;
pub mod client;
mod console;
mod daemon;
mod embedded;
pub mod fleet;
mod gc;
mod housekeeping;
pub mod launch;
pub mod lock;
pub mod log;
mod platform;
mod routes;
mod routing;
mod runs;
pub mod serve;
mod socket;
mod turns;
mod work;

pub use self::daemon::Manner;
