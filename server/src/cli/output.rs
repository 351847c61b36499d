//! What commands print. Text may have come from a hub or an agent, so it is made harmless first.

use std::fmt::Display;
use std::io::{self, Write};

use comfy_table::{Table, presets};
use serde::Serialize;
use trycore_base::text;

/// Prints a line. A closed pipe is no error: the reader has what it wanted.
pub fn print(line: impl Display) {
    let _ = writeln!(io::stdout(), "{}", text::printable(line.to_string().trim_end_matches('\n')));
}

/// Prints a line on stderr.
pub fn warn(line: impl Display) {
    let _ = writeln!(io::stderr(), "{}", text::printable(&format!("trycore: {line}")));
}

pub fn json(value: &impl Serialize) {
    let _ = writeln!(io::stdout(), "{}", text::printable_json(&serde_json::json!(value)));
}

/// Prints `value` under `--json`, and `text` otherwise.
pub fn report(as_json: bool, value: &impl Serialize, text: impl Display) {
    if as_json { json(value) } else { print(text) }
}

/// Prints rows in aligned columns under `header`.
pub fn table<Row>(header: &[&str], rows: impl IntoIterator<Item = Row>)
where
    Row: IntoIterator<Item: Display>,
{
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(header);
    for row in rows {
        table.add_row(row.into_iter().map(|cell| text::printable(&cell.to_string())));
    }
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
    print(table.trim_fmt());
}
