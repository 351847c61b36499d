//! Context usage from the end of a transcript, for sessions in which no status line runs.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use serde::Deserialize;

const TAIL_BYTES: u64 = 256 << 10;
const DEFAULT_WINDOW: u64 = 200_000;
/// Claude Code counts against this, and compacts near it, even where the window is larger.
const LARGEST_BASE: u64 = 400_000;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Line {
    subtype: Option<String>,
    #[serde(default)]
    is_sidechain: bool,
    message: Option<Message>,
}

#[derive(Deserialize)]
struct Message {
    usage: Option<Usage>,
}

#[derive(Deserialize)]
struct Usage {
    input_tokens: Option<u64>,
    cache_creation_input_tokens: Option<u64>,
    cache_read_input_tokens: Option<u64>,
}

pub fn remaining_pct(path: &Path, window: Option<u64>) -> Option<f64> {
    // Opening a FIFO would block.
    let length = path.metadata().ok().filter(|metadata| metadata.is_file())?.len();
    let mut file = File::open(path).ok()?;
    file.seek(SeekFrom::Start(length.saturating_sub(TAIL_BYTES))).ok()?;
    let mut tail = Vec::new();
    file.take(TAIL_BYTES).read_to_end(&mut tail).ok()?;
    let base = window.filter(|size| *size > 0).unwrap_or(DEFAULT_WINDOW).min(LARGEST_BASE);
    Some((100 * base.saturating_sub(tokens_in_use(&tail)?) / base) as f64)
}

/// The size of the main agent's last request, unless the context was compacted since.
fn tokens_in_use(tail: &[u8]) -> Option<u64> {
    let lines = tail
        .rsplit(|byte| *byte == b'\n')
        .filter_map(|line| serde_json::from_slice::<Line>(line).ok());
    let current = lines.take_while(|line| line.subtype.as_deref() != Some("compact_boundary"));
    let usages = current.filter(|line| !line.is_sidechain).filter_map(|line| line.message?.usage);
    let sizes = usages.map(|usage| {
        [usage.input_tokens, usage.cache_creation_input_tokens, usage.cache_read_input_tokens]
    });
    sizes
        .map(|parts| parts.into_iter().flatten().fold(0, u64::saturating_add))
        .find(|tokens| *tokens > 0)
}
