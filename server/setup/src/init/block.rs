//! Our marked lines in a text file that is somebody else's. The rest keeps its bytes.

use std::ops::Range;

const BEGIN: &str = "# >>> trycore";
const END: &str = "# <<< trycore";

/// Where a block goes in a file that has none.
#[derive(Clone, Copy)]
pub enum Place {
    AfterShebang,
    End,
}

/// `file` with `body` as its block. `title` says what the block is for.
pub fn set(file: &[u8], title: &str, body: &str, place: Place) -> Vec<u8> {
    let mut block = format!("{BEGIN}: {title}\n{body}{END}\n");
    let first_line = lines(file).next().map_or(&[][..], |(_, line)| line);
    let at = match place {
        Place::AfterShebang if first_line.starts_with(b"#!") => first_line.len(),
        Place::AfterShebang => 0,
        Place::End => file.len(),
    };
    let range = find(file).unwrap_or(at..at);
    if file[..range.start].last().is_some_and(|byte| *byte != b'\n') {
        block.insert(0, '\n');
    }
    if first_line.ends_with(b"\r\n") {
        block = block.replace('\n', "\r\n");
    }
    [&file[..range.start], block.as_bytes(), &file[range.end..]].concat()
}

pub fn remove(file: &[u8]) -> Vec<u8> {
    let range = find(file).unwrap_or(0..0);
    [&file[..range.start], &file[range.end..]].concat()
}

pub fn is_in(file: &[u8]) -> bool {
    find(file).is_some()
}

/// An opening marker that lost its closing one starts no block, so it swallows nobody's lines.
fn find(file: &[u8]) -> Option<Range<usize>> {
    let mut start = None;
    for (at, line) in lines(file) {
        if line.starts_with(BEGIN.as_bytes()) {
            start = Some(at);
        } else if let Some(start) = start.filter(|_| line.starts_with(END.as_bytes())) {
            return Some(start..at + line.len());
        }
    }
    None
}

fn lines(file: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    file.split_inclusive(|byte| *byte == b'\n').scan(0, |offset, line| {
        *offset += line.len();
        Some((*offset - line.len(), line))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_follows_the_shebang_and_is_replaced_in_place() {
        let script = b"#!/bin/sh\necho \xf1\n";
        let once = set(script, "t", "a\n", Place::AfterShebang);
        let twice = set(&once, "t", "b\n", Place::AfterShebang);
        assert_eq!(twice, b"#!/bin/sh\n# >>> trycore: t\nb\n# <<< trycore\necho \xf1\n");
        assert_eq!(remove(&twice), script);
    }

    #[test]
    fn a_block_takes_the_files_line_ends_and_starts_on_its_own_line() {
        let file = set(b"a\r\nb", "t", "c\n", Place::End);
        assert_eq!(file, b"a\r\nb\r\n# >>> trycore: t\r\nc\r\n# <<< trycore\r\n");
    }

    #[test]
    fn lines_after_a_marker_that_lost_its_partner_are_kept() {
        let damaged = b"# >>> trycore: t\ntheirs\n";
        assert_eq!(remove(&set(damaged, "t", "a\n", Place::End)), damaged);
    }
}
