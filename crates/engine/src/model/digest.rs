//! Hashes of files: the two that the hub names its files by, and a quick one for the rest.

use std::io::{self, Read};
use std::path::Path;

use sha1::Sha1;
use sha2::{Digest as _, Sha256};
use xxhash_rust::xxh3::Xxh3;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Digest {
    /// Of a file in Git LFS.
    Sha256(String),
    /// Of any other file: Git's hash of it, or on some mirrors the plain one.
    Sha1(String),
    Xxh3(u128),
}

impl Digest {
    /// `None` if this ETag or name of a blob is no hash.
    pub fn parse(name: &str) -> Option<Self> {
        match name.len() {
            _ if !name.bytes().all(|byte| byte.is_ascii_hexdigit()) => None,
            64 => Some(Self::Sha256(name.to_ascii_lowercase())),
            40 => Some(Self::Sha1(name.to_ascii_lowercase())),
            _ => None,
        }
    }

    /// In the hub's cache a model's file is a link to a blob that is named by its hash.
    pub fn of_link(path: &Path) -> Option<Self> {
        Self::parse(path.read_link().ok()?.file_name()?.to_str()?)
    }

    pub fn quick(content: impl Read) -> io::Result<Self> {
        let mut hasher = Xxh3::new();
        each_block(content, |block| hasher.update(block))?;
        Ok(Self::Xxh3(hasher.digest128()))
    }

    pub fn sha256(content: impl Read) -> io::Result<Self> {
        let mut hasher = Sha256::new();
        each_block(content, |block| hasher.update(block))?;
        Ok(Self::Sha256(hex::encode(hasher.finalize())))
    }

    pub fn matches(&self, content: impl Read, size: u64) -> io::Result<bool> {
        match self {
            Self::Xxh3(_) => Ok(Self::quick(content)? == *self),
            Self::Sha256(_) => Ok(Self::sha256(content)? == *self),
            Self::Sha1(expected) => {
                let mut hashers = [Sha1::new_with_prefix(format!("blob {size}\0")), Sha1::new()];
                each_block(content, |block| hashers.iter_mut().for_each(|hasher| hasher.update(block)))?;
                Ok(hashers.into_iter().any(|hasher| hex::encode(hasher.finalize()) == *expected))
            }
        }
    }

    pub fn name(&self) -> String {
        match self {
            Self::Sha256(name) | Self::Sha1(name) => name.clone(),
            Self::Xxh3(hash) => format!("{hash:032x}"),
        }
    }
}

fn each_block(mut content: impl Read, mut take: impl FnMut(&[u8])) -> io::Result<()> {
    let mut block = vec![0; 1 << 17];
    loop {
        match content.read(&mut block)? {
            0 => return Ok(()),
            size => take(&block[..size]),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_hashes_are_those_of_git_sha1sum_and_sha256sum() {
        for name in [
            "ce013625030ba8dba906f756967f9e9ca394464a",
            "f572d396fae9206628714fb2ce00f72e94f2258f",
            "5891b5b522d5df086d0ff0b110fbd9d21bb4fc7163af34d08286a2e846f6be03",
        ] {
            let matches = |content: &[u8]| Digest::parse(name).unwrap().matches(content, 6).unwrap();
            assert!(matches(b"hello\n") && !matches(b"hullo\n"), "{name}");
        }
    }
}
