//! `hub export` and `hub restore`.

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::json;
use trycore_base::error::{Error, Result};
use trycore_base::text;
use trycore_hub::views::Restored;

use super::Admin;
use super::admin::unreachable;
use crate::cli::output;

const PATIENCE: Duration = Duration::from_secs(3600);

#[derive(Debug, clap::Args)]
pub struct Export {
    /// Where to write it; - for stdout
    #[arg(default_value = "-")]
    file: PathBuf,
}

impl Export {
    pub async fn run(self, admin: &Admin) -> Result<()> {
        let path = &self.file;
        if path == Path::new("-") {
            return download(admin, io::stdout(), path).await;
        }
        // An earlier export is replaced only by a whole new one.
        let folder =
            path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
        let file =
            tempfile::NamedTempFile::new_in(folder).map_err(Error::io("write in", folder))?;
        download(admin, file.as_file(), path).await?;
        let keep = || file.as_file().sync_all().and_then(|()| Ok(file.persist(path)?));
        keep().map_err(Error::io("write", path))?;
        admin.report(&json!({ "file": path.to_string_lossy() }), |_| {
            let file = text::shell_word(&path.to_string_lossy());
            output::print(format!(
                "Exported. Load it with `trycore hub restore {file} --url URL`."
            ));
        })
    }
}

async fn download(admin: &Admin, mut out: impl Write, path: &Path) -> Result<()> {
    let mut response = admin.get(&["export"]).with(|call| call.timeout(PATIENCE)).open().await?;
    while let Some(chunk) = response.chunk().await.map_err(unreachable)? {
        match out.write_all(&chunk) {
            // The reader has what it wanted.
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => return Ok(()),
            written => written.map_err(Error::io("write", path))?,
        }
    }
    out.flush().map_err(Error::io("write", path))
}

#[derive(Debug, clap::Args)]
pub struct Restore {
    /// What `hub export` wrote; - for stdin
    file: PathBuf,
}

impl Restore {
    pub async fn run(self, admin: &Admin) -> Result<()> {
        let mut body = Vec::new();
        let read = match self.file.to_str() {
            Some("-") => io::stdin().read_to_end(&mut body),
            _ => std::fs::File::open(&self.file).and_then(|mut file| file.read_to_end(&mut body)),
        };
        read.map_err(Error::io("read", &self.file))?;
        // A refusal in the middle of an upload would reach us as a broken pipe, without its cause.
        admin.get(&["project"]).open().await?;
        let call = admin.post(&["restore"]).with(|call| call.timeout(PATIENCE).body(body));
        admin.report(&call.send().await?, |&Restored { epics, events, tokens }| {
            let (epics, events) = (text::count(epics, "epic"), text::count(events, "event"));
            output::print(format!(
                "Restored {epics}, {events} and {}.",
                text::count(tokens, "agent token")
            ));
        })
    }
}
