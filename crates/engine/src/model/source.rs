//! Where a model comes from, and reading its files.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::fmt;
use std::fs::File;
use std::hash::{Hash, Hasher};
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;

use bytes::Bytes;
use evenkeel_common::{Error, Result};
use serde::de::DeserializeOwned;
use xxhash_rust::xxh3::Xxh3;

use super::digest::Digest;
use super::file::ModelFile;
use super::layout::{is_index, model_files, shards};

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

/// What a program knows of its own models. Those that it carries in its binary are named `built-in/NAME`.
pub trait Library: fmt::Debug + Send + Sync + std::panic::RefUnwindSafe {
    /// A file of a built-in model.
    fn file(&self, model: &str, file: &str) -> Option<Bytes>;

    /// Changes when one of a built-in model's files does.
    fn fingerprint(&self, model: &str) -> u64;

    /// The commit to take of a hub model that is named with no revision.
    fn pinned_revision(&self, model: &str) -> Option<&str>;

    /// The program's own files that may lie beside any model's weights. They are fetched and opened with the model.
    fn attachments(&self) -> &[&str];
}

/// A model's files, all as they were at one time.
#[derive(Clone)]
pub enum Folder {
    Disk(PathBuf, BTreeMap<String, Arc<ModelFile>>),
    BuiltIn(&'static dyn Library, String),
}

impl Folder {
    /// A user's folder, whose files have to be hashed to know them.
    pub fn local(path: &Path, attachments: &[&str]) -> Result<Self> {
        Self::on_disk(path, attachments, ModelFile::open_and_hash)
    }

    /// A snapshot in the hub's cache.
    pub fn cached(path: &Path, attachments: &[&str]) -> Result<Self> {
        Self::on_disk(path, attachments, |file| ModelFile::open(file, Digest::of_link(file)))
    }

    fn on_disk(path: &Path, attachments: &[&str], open: impl Fn(&Path) -> Result<ModelFile>) -> Result<Self> {
        let (mut names, mut files) = (model_files(|file| path.join(file).exists(), attachments), BTreeMap::new());
        while let Some(name) = names.pop() {
            if let Entry::Vacant(entry) = files.entry(name.clone()) {
                let file = entry.insert(Arc::new(open(&path.join(&name))?));
                if is_index(&name) {
                    names.extend(shards(&name, &file.read_all()?)?);
                }
            }
        }
        Ok(Self::Disk(path.to_owned(), files))
    }

    pub fn path(&self, file: &str) -> PathBuf {
        match self {
            Self::Disk(folder, _) => folder.join(file),
            Self::BuiltIn(_, name) => Path::new("built-in").join(name).join(file),
        }
    }

    /// `None` if there is no such file.
    pub fn file(&self, file: &str) -> Option<Arc<ModelFile>> {
        match self {
            Self::Disk(_, files) => files.get(file).cloned(),
            Self::BuiltIn(library, name) => {
                library.file(name, file).map(|bytes| ModelFile::in_memory(self.path(file), bytes).into())
            }
        }
    }

    pub fn has(&self, file: &str) -> bool {
        self.file(file).is_some()
    }

    pub fn require_file(&self, file: &str) -> Result<Arc<ModelFile>> {
        self.file(file).ok_or_else(|| Error::NotFound(format!("{} is missing", self.path(file).display())))
    }

    pub fn read(&self, file: &str) -> Result<Option<Bytes>> {
        self.file(file).map(|file| file.read_all()).transpose()
    }

    pub fn require(&self, file: &str) -> Result<Bytes> {
        self.require_file(file)?.read_all()
    }

    pub fn json<T: DeserializeOwned>(&self, file: &str) -> Result<Option<T>> {
        self.read(file)?.map(|bytes| serde_json::from_slice(&bytes).map_err(self.unreadable(file))).transpose()
    }

    pub fn unreadable<E: fmt::Display>(&self, file: &str) -> impl FnOnce(E) -> Error + use<E> {
        let path = self.path(file);
        move |cause| Error::Unreadable(format!("{} can't be read: {cause}", path.display()))
    }

    /// Changes when a file's content does, and only then.
    pub fn fingerprint(&self) -> u64 {
        match self {
            Self::BuiltIn(library, name) => library.fingerprint(name),
            Self::Disk(_, files) => {
                let mut hasher = Xxh3::new();
                for (name, file) in files {
                    (name, &file.digest).hash(&mut hasher);
                }
                hasher.finish()
            }
        }
    }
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
