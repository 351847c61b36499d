//! Reads refs that git keeps in reftable format, where the `HEAD` file is only a placeholder.
//!
//! The format is described in git's `Documentation/technical/reftable`.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

/// Each ref by name, with what a file of its own would say: a hash, or `ref: ` and a name.
pub type Refs = BTreeMap<String, String>;

/// None if the repository has no reftable, or one that cannot be read.
pub fn read(git_dir: &Path) -> Option<Refs> {
    let folder = git_dir.join("reftable");
    let mut refs = Refs::new();
    for table in fs::read_to_string(folder.join("tables.list")).ok()?.lines() {
        apply_table(&fs::read(folder.join(table)).ok()?, &mut refs)?;
    }
    Some(refs)
}

fn apply_table(table: &[u8], refs: &mut Refs) -> Option<()> {
    let (header_length, hash_length) = match table.strip_prefix(b"REFT")?.first()? {
        1 => (24, 20),
        2 => (28, if table.get(24..28)? == b"s256" { 32 } else { 20 }),
        _ => return None,
    };
    // The first block's length includes the file's header.
    let (mut start, mut header_length) = (0, header_length);
    while let Some([b'r', after_type @ ..]) = table.get(start + header_length..) {
        let length = big_endian(after_type.get(..3)?);
        let block = table.get(start..start + length)?.get(header_length + 4..)?;
        let (block, restarts) = block.split_last_chunk::<2>()?;
        let records = block.get(..block.len().checked_sub(3 * big_endian(restarts))?)?;
        apply_records(records, hash_length, refs)?;
        let padding = table[start + length..].iter().take_while(|byte| **byte == 0).count();
        (start, header_length) = (start + length + padding, 0);
    }
    Some(())
}

fn apply_records(mut records: &[u8], hash_length: usize, refs: &mut Refs) -> Option<()> {
    let records = &mut records;
    let mut name = Vec::new();
    while !records.is_empty() {
        name.truncate(varint(records)?);
        let suffix_and_type = varint(records)?;
        name.extend(records.split_off(..suffix_and_type >> 3)?);
        let _update_index = varint(records)?;
        let name = String::from_utf8_lossy(&name).into_owned();
        match suffix_and_type & 7 {
            0 => refs.remove(&name),
            hashes @ (1 | 2) => {
                let hash = &records.split_off(..hashes * hash_length)?[..hash_length];
                refs.insert(name, hash.iter().map(|byte| format!("{byte:02x}")).collect())
            }
            3 => {
                let length = varint(records)?;
                let target = String::from_utf8_lossy(records.split_off(..length)?);
                refs.insert(name, format!("ref: {target}"))
            }
            _ => return None,
        };
    }
    Some(())
}

fn big_endian(bytes: &[u8]) -> usize {
    bytes.iter().fold(0, |number, byte| number << 8 | usize::from(*byte))
}

fn varint(bytes: &mut &[u8]) -> Option<usize> {
    let mut number = 0usize;
    loop {
        let byte = bytes.split_off_first()?;
        number |= usize::from(byte & 0x7f);
        if byte & 0x80 == 0 {
            return Some(number);
        }
        number = number.checked_add(1)?.checked_mul(0x80)?;
    }
}
