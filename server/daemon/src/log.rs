//! The daemon's log: three files of at most 1 MB.

use std::path::{Path, PathBuf};
use std::sync::Mutex;

use file_rotate::compression::Compression;
use file_rotate::suffix::AppendCount;
use file_rotate::{ContentLimit, FileRotate};
use tracing_subscriber::fmt::writer::MakeWriterExt;
use trycore_base::platform;

pub fn path(state_dir: &Path) -> PathBuf {
    state_dir.join("daemon.log")
}

pub fn install(state_dir: &Path, also_stderr: bool) {
    let mut options = platform::private_file();
    options.read(true).create(true).append(true);
    let limit = ContentLimit::BytesSurpassed(1 << 20);
    let file = FileRotate::new(
        path(state_dir),
        AppendCount::new(2),
        limit,
        Compression::None,
        Some(options),
    );
    let stderr = std::io::stderr.with_filter(move |_| also_stderr);
    tracing_subscriber::fmt()
        .with_target(false)
        .log_internal_errors(false)
        .with_writer(Mutex::new(file).and(stderr))
        .init();
    std::panic::set_hook(Box::new(|panic| tracing::error!("{panic}")));
}
