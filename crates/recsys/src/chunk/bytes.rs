//! A chunk's stored form, which `docs/storage.md` describes. A change to it needs a new version number.

use bytemuck::Pod;
use evenkeel_common::{Error, Result};
use xxhash_rust::xxh3::xxh3_64;

use super::{Chunk, Strings};

const MAGIC: &[u8; 3] = b"EKC";
const VERSION: u8 = 2;
const _: () = assert!(cfg!(target_endian = "little"), "columns are stored as they lie in memory");

impl Chunk {
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut columns: Vec<&[u8]> = vec![
            bytemuck::cast_slice(&self.slots),
            bytemuck::cast_slice(&self.list_lengths),
            bytemuck::cast_slice(&self.target_counts),
            bytemuck::cast_slice(&self.numbers),
            bytemuck::cast_slice(&self.times),
        ];
        for strings in [&self.items, &self.conversations, &self.models, &self.users, &self.ids, &self.segments] {
            columns.extend([bytemuck::cast_slice(&strings.lengths), strings.text.as_bytes()]);
        }
        columns.push(bytemuck::cast_slice(&self.scores));
        let mut bytes = Vec::with_capacity(columns.iter().map(|column| 4 + column.len()).sum::<usize>() + 12);
        bytes.extend(MAGIC);
        bytes.push(VERSION);
        for column in columns {
            bytes.extend((column.len() as u32).to_le_bytes());
            bytes.extend_from_slice(column);
        }
        bytes.extend(xxh3_64(&bytes).to_le_bytes());
        bytes
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        match bytes.strip_prefix(MAGIC) {
            Some(&[version, ..]) if version > VERSION => Err(Error::Internal(format!(
                "the log is stored in format {version}, and this evenkeel reads up to {VERSION}; upgrade it"
            ))),
            _ => Self::decode(bytes).ok_or_else(|| {
                Error::Internal("a stored chunk of the log is damaged; upload the log again or restore a backup".into())
            }),
        }
    }

    fn decode(bytes: &[u8]) -> Option<Self> {
        let (body, checksum) = bytes.split_last_chunk()?;
        let rest = &mut body.get(4..).filter(|_| xxh3_64(body) == u64::from_le_bytes(*checksum))?;
        let mut chunk = Self {
            slots: column(rest)?,
            list_lengths: column(rest)?,
            target_counts: column(rest)?,
            numbers: column(rest)?,
            times: column(rest)?,
            items: strings(rest)?,
            conversations: strings(rest)?,
            models: strings(rest)?,
            users: strings(rest)?,
            ids: strings(rest)?,
            ..Self::default()
        };
        if body[MAGIC.len()] == 1 {
            chunk.segments.lengths = vec![0; chunk.len()];
        } else {
            (chunk.segments, chunk.scores) = (strings(rest)?, column(rest)?);
        }
        Some(chunk)
    }
}

fn column<T: Pod>(rest: &mut &[u8]) -> Option<Vec<T>> {
    let length = u32::from_le_bytes(rest.split_off(..4)?.try_into().ok()?);
    Some(bytemuck::pod_collect_to_vec(rest.split_off(..length as usize)?))
}

fn strings(rest: &mut &[u8]) -> Option<Strings> {
    Some(Strings { lengths: column(rest)?, text: String::from_utf8(column(rest)?).ok()? })
}
