//! Opens a file within limits on its schema, which the `parquet` crate reads by recursion to any depth.

use std::fs::File;
use std::io::{BufReader, Read, Seek, SeekFrom};

use parquet::errors::ParquetError;
use parquet::file::reader::{FileReader, SerializedFileReader};

use super::Failure;

const MAX_FIELDS: u64 = 10_000;
const MAX_DEPTH: usize = 64;
/// Enough for `MAX_FIELDS` that each hold the next.
const STACK_BYTES: usize = 64 << 20;

pub fn open(file: File) -> Result<SerializedFileReader<File>, Failure> {
    let fields = field_count(&file).ok_or_else(|| ParquetError::General("it has no index at its end".into()))?;
    let too_large = || {
        Failure::Unsupported(format!(
            "it has over {MAX_FIELDS} fields, or over {MAX_DEPTH} levels of them; save only the columns that are needed"
        ))
    };
    if fields > MAX_FIELDS {
        return Err(too_large());
    }
    let reading = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || {
        let reader = SerializedFileReader::new(file)?;
        let mut level = vec![reader.metadata().file_metadata().schema()];
        for _ in 0..=MAX_DEPTH {
            let groups = level.iter().filter(|node| node.is_group());
            level = groups.flat_map(|node| node.get_fields()).map(AsRef::as_ref).collect();
        }
        if level.is_empty() { Ok(reader) } else { Err(too_large()) }
    });
    let reading = reading.map_err(|cause| Failure::Other(evenkeel_common::Error::internal(cause)))?;
    reading.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// In Thrift's compact form, the footer starts with the format's version and then the list of fields.
fn field_count(mut file: &File) -> Option<u64> {
    let mut length = [0; 4];
    file.seek(SeekFrom::End(-8)).and_then(|_| file.read_exact(&mut length)).ok()?;
    file.seek(SeekFrom::End(-8 - i64::from(u32::from_le_bytes(length)))).ok()?;
    let mut bytes = BufReader::new(file).bytes().map_while(Result::ok);
    match bytes.by_ref().take(4).collect::<Vec<_>>()[..] {
        // A list of 15 or more has its length after its header, in seven bits a byte.
        [0x15, 0..0x80, 0x19, 0xf0..=0xff] => {
            let mut count = 0;
            (0..5).zip(bytes).find_map(|(at, byte)| {
                count |= u64::from(byte & 0x7f) << (7 * at);
                (byte < 0x80).then_some(count)
            })
        }
        [0x15, 0..0x80, 0x19, header] => Some((header >> 4).into()),
        _ => None,
    }
}
