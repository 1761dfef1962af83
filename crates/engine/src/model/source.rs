//! Where a model comes from, and reading its files.

use std::fmt;
use std::fs::File;
use std::hash::{Hash, Hasher};
use std::path::{Path, PathBuf};
use std::str::FromStr;

use bytes::Bytes;
use evenkeel_common::{Error, Result};
use serde::de::DeserializeOwned;
use xxhash_rust::xxh3::Xxh3;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    Hub { name: String, revision: Option<String> },
    Path(PathBuf),
    BuiltIn(String),
}

impl FromStr for Source {
    type Err = Error;

    /// A path that exists, `built-in/NAME`, or a hub name with an optional `@REVISION`.
    fn from_str(text: &str) -> Result<Self> {
        if Path::new(text).exists() {
            return Ok(Self::Path(text.into()));
        }
        if let Some(name) = text.strip_prefix("built-in/") {
            return Ok(Self::BuiltIn(name.to_owned()));
        }
        let (name, revision) = text.split_once('@').map_or((text, None), |(name, revision)| (name, Some(revision)));
        let is_name = |part: &str| {
            part.starts_with(char::is_alphanumeric)
                && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        if name.split('/').count() > 2 || !name.split('/').all(is_name) || !revision.is_none_or(is_name) {
            return Err(Error::NotFound(format!(
                "`{text}` is neither a path that exists nor a hub name such as owner/model"
            )));
        }
        Ok(Self::Hub { name: name.to_owned(), revision: revision.map(str::to_owned) })
    }
}

impl fmt::Display for Source {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Hub { name, .. } => out.write_str(name),
            Self::Path(path) => path.display().fmt(out),
            Self::BuiltIn(name) => write!(out, "built-in/{name}"),
        }
    }
}

/// The models that a program carries in its binary, which it names `built-in/NAME`.
pub trait Library: fmt::Debug + Send + Sync + std::panic::RefUnwindSafe {
    fn file(&self, model: &str, file: &str) -> Option<Bytes>;

    /// Changes when one of the model's files does.
    fn fingerprint(&self, model: &str) -> u64;
}

#[derive(Clone, Debug)]
pub enum Folder {
    Disk(PathBuf),
    BuiltIn(&'static dyn Library, String),
}

impl Folder {
    pub fn path(&self, file: &str) -> PathBuf {
        match self {
            Self::Disk(folder) => folder.join(file),
            Self::BuiltIn(_, name) => Path::new("built-in").join(name).join(file),
        }
    }

    /// `None` if there is no such file.
    pub fn read(&self, file: &str) -> Result<Option<Bytes>> {
        match self {
            Self::Disk(folder) => Some(folder.join(file)).filter(|path| path.exists()).as_deref().map(map).transpose(),
            Self::BuiltIn(library, name) => Ok(library.file(name, file)),
        }
    }

    pub fn require(&self, file: &str) -> Result<Bytes> {
        self.read(file)?.ok_or_else(|| Error::NotFound(format!("{} is missing", self.path(file).display())))
    }

    pub fn json<T: DeserializeOwned>(&self, file: &str) -> Result<Option<T>> {
        self.read(file)?.map(|bytes| serde_json::from_slice(&bytes).map_err(self.unreadable(file))).transpose()
    }

    pub fn unreadable<E: fmt::Display>(&self, file: &str) -> impl FnOnce(E) -> Error + use<E> {
        let path = self.path(file);
        move |cause| Error::Unreadable(format!("{} can't be read: {cause}", path.display()))
    }

    /// Changes when a file does. On disk that goes by size and time, since hashing weights would take seconds.
    pub fn fingerprint(&self) -> Result<u64> {
        let mut hasher = Xxh3::new();
        match self {
            Self::BuiltIn(library, name) => return Ok(library.fingerprint(name)),
            Self::Disk(folder) => {
                let entries = folder.read_dir().map_err(Error::file(folder))?.flatten();
                let mut files: Vec<_> = entries.map(|entry| entry.path()).filter(|path| path.is_file()).collect();
                files.sort();
                for path in files {
                    let about = path.metadata().map_err(Error::file(&path))?;
                    (path.file_name(), about.len(), about.modified().ok()).hash(&mut hasher);
                }
            }
        }
        Ok(hasher.finish())
    }
}

/// Maps a file, so that only the parts that are read take memory.
#[allow(unsafe_code)]
pub fn map(path: &Path) -> Result<Bytes> {
    let file = File::open(path).map_err(Error::file(path))?;
    // SAFETY: model files are replaced by renaming and never changed in place, here and by the hub's clients.
    Ok(Bytes::from_owner(unsafe { memmap2::Mmap::map(&file) }.map_err(Error::file(path))?))
}

/// Writes a file so that a reader sees the old one or the whole new one.
pub fn replace(path: &Path, write: impl FnOnce(&mut File) -> std::io::Result<()>) -> Result<()> {
    let replace = || {
        let folder = path.parent().unwrap_or(Path::new("."));
        std::fs::create_dir_all(folder)?;
        // Not tempfile's private mode: a folder of models is often prepared by one user and read by another.
        let mut file = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
        write(file.as_file_mut())?;
        file.persist(path)?;
        Ok(())
    };
    replace().map_err(Error::file(path))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_told_from_paths() {
        let hub = Source::Hub { name: "owner/model-1.5".into(), revision: Some("v2".into()) };
        assert_eq!("owner/model-1.5@v2".parse::<Source>().unwrap(), hub);
        assert_eq!("src".parse::<Source>().unwrap(), Source::Path("src".into()));
        for missing in ["./missing", "/no/such", "a/b/c", "owner/model@../x", ""] {
            assert!(missing.parse::<Source>().is_err(), "{missing}");
        }
    }
}
