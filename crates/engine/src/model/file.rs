//! A model's file as it was when it was opened, whatever becomes of it on disk.
//!
//! Much is read long after a model has loaded: rows of embeddings, the masked-word head, files beside an adapter. A small
//! file is kept in memory. A large one is kept open, so renaming or deleting it changes nothing, and a read of one that
//! was overwritten in place is refused. It isn't mapped, since cutting a mapped file short kills the process.

use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::SystemTime;

use bytes::Bytes;
use evenkeel_common::{Error, Result};

use super::digest::Digest;

/// In bytes.
const SMALL_FILE: u64 = 2 << 20;

pub struct ModelFile {
    pub path: PathBuf,
    pub size: u64,
    pub digest: Option<Digest>,
    content: Content,
}

enum Content {
    InMemory(Bytes),
    OnDisk {
        file: File,
        opened: Stamp,
        /// The file when it was last looked at, and whether it then held what it did at first.
        checked: Mutex<(Stamp, bool)>,
    },
}

/// Differs after a write, and also after `touch`, `chmod` or a rename, which leave the content alone.
#[derive(Clone, Copy, PartialEq)]
struct Stamp {
    size: u64,
    modified: Option<SystemTime>,
    /// Unlike `modified`, `cp -p` can't set this back.
    #[cfg(unix)]
    changed: (i64, i64),
}

impl From<Metadata> for Stamp {
    fn from(about: Metadata) -> Self {
        #[cfg(unix)]
        use std::os::unix::fs::MetadataExt;
        Self {
            size: about.len(),
            modified: about.modified().ok(),
            #[cfg(unix)]
            changed: (about.ctime(), about.ctime_nsec()),
        }
    }
}

impl ModelFile {
    pub fn in_memory(path: PathBuf, bytes: Bytes) -> Self {
        Self { path, size: bytes.len() as u64, digest: None, content: Content::InMemory(bytes) }
    }

    /// Opens a file whose hash is known, or isn't needed.
    pub fn open(path: &Path, digest: Option<Digest>) -> Result<Self> {
        let open = || {
            let mut file = File::open(path)?;
            let opened = Stamp::from(file.metadata()?);
            if opened.size <= SMALL_FILE {
                let mut bytes = Vec::new();
                file.read_to_end(&mut bytes)?;
                return Ok(Self { digest, ..Self::in_memory(path.to_owned(), bytes.into()) });
            }
            let content = Content::OnDisk { file, opened, checked: Mutex::new((opened, true)) };
            Ok(Self { path: path.to_owned(), size: opened.size, digest, content })
        };
        open().map_err(Error::file(path))
    }

    pub fn open_and_hash(path: &Path) -> Result<Self> {
        let file = Self::open(path, None)?;
        let digest = file.read_with(|reader| Digest::quick(reader))?;
        Ok(Self { digest: Some(digest), ..file })
    }

    pub fn read_all(&self) -> Result<Bytes> {
        match &self.content {
            Content::InMemory(bytes) => Ok(bytes.clone()),
            Content::OnDisk { .. } => self.read_parts(&[0], self.size as usize).map(Bytes::from),
        }
    }

    /// `size` bytes from each offset, end to end.
    pub fn read_parts(&self, offsets: &[u64], size: usize) -> Result<Vec<u8>> {
        self.read_with(|reader| {
            let mut bytes = vec![0; offsets.len() * size];
            for (&offset, part) in offsets.iter().zip(bytes.chunks_mut(size.max(1))) {
                reader.offset = offset;
                reader.read_exact(part)?;
            }
            Ok(bytes)
        })
    }

    /// For a library that reads only by path. It is refused if the path no longer leads to this content.
    pub fn read_by_path<T>(&self, read: impl FnOnce(&Path) -> Result<T>) -> Result<T> {
        let stamp = || self.path.metadata().map(Stamp::from).map_err(Error::file(&self.path));
        let (before, outcome) = (stamp()?, read(&self.path));
        let same = match &self.content {
            Content::InMemory(bytes) => std::fs::read(&self.path).map_err(Error::file(&self.path))? == *bytes,
            Content::OnDisk { .. } => self.unchanged()? == Some(before),
        };
        if same && stamp()? == before { outcome } else { Err(self.overwritten()) }
    }

    fn read_with<T>(&self, read: impl Fn(&mut Reader) -> io::Result<T>) -> Result<T> {
        let mut before = self.unchanged()?;
        loop {
            let outcome = read(&mut Reader { content: &self.content, offset: 0 });
            match self.unchanged()? {
                after if after == before => return outcome.map_err(Error::file(&self.path)),
                after => before = after,
            }
        }
    }

    /// The stamp of a file on disk, or an error if it doesn't hold what it did when it was opened.
    fn unchanged(&self) -> Result<Option<Stamp>> {
        let Content::OnDisk { file, opened, checked } = &self.content else { return Ok(None) };
        let mut checked = checked.lock().unwrap_or_else(PoisonError::into_inner);
        let now = Stamp::from(file.metadata().map_err(Error::file(&self.path))?);
        if now != checked.0 {
            let same = match &self.digest {
                _ if now.size != opened.size => Ok(false),
                Some(digest) => digest.matches(Reader { content: &self.content, offset: 0 }, now.size),
                None => Ok(now.modified == opened.modified),
            };
            *checked = (now, same.map_err(Error::file(&self.path))?);
        }
        if checked.1 { Ok(Some(now)) } else { Err(self.overwritten()) }
    }

    fn overwritten(&self) -> Error {
        Error::Unavailable(format!(
            "{} was overwritten after its model was loaded; restart to load the new one, or put the old file's content back",
            self.path.display()
        ))
    }
}

/// Has a position of its own, so that threads can share the file.
struct Reader<'a> {
    content: &'a Content,
    offset: u64,
}

impl Read for Reader<'_> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let size = match self.content {
            Content::InMemory(bytes) => bytes.get(self.offset as usize..).unwrap_or_default().read(out)?,
            #[cfg(unix)]
            Content::OnDisk { file, .. } => std::os::unix::fs::FileExt::read_at(file, out, self.offset)?,
            #[cfg(windows)]
            Content::OnDisk { file, .. } => std::os::windows::fs::FileExt::seek_read(file, out, self.offset)?,
        };
        self.offset += size as u64;
        Ok(size)
    }
}

#[cfg(all(test, unix))]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_large_file_gives_what_it_held_or_an_error() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("weights");
        let [old, new] = [1, 2].map(|byte| vec![byte; SMALL_FILE as usize + 1]);
        fs::write(&path, &old).unwrap();
        let modified = path.metadata().unwrap().modified().unwrap();
        let file = ModelFile::open_and_hash(&path).unwrap();
        let read = || file.read_parts(&[0, SMALL_FILE], 1).map_err(|error| error.to_string());

        for content in [&new[..], &old[..10], &[]] {
            fs::write(&path, content).unwrap();
            // As `cp -p` does.
            File::open(&path).unwrap().set_modified(modified).unwrap();
            assert!(read().unwrap_err().contains("weights was overwritten"));
        }
        fs::write(&path, &old).unwrap();
        assert_eq!(read().unwrap(), [1, 1]);
        assert!(file.read_by_path(|_| Ok(())).is_ok());

        fs::remove_file(&path).unwrap();
        fs::write(&path, &new).unwrap();
        assert_eq!(read().unwrap(), [1, 1]);
        assert!(file.read_by_path(|_| Ok(())).is_err());
    }
}
