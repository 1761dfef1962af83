//! One repository in the Hugging Face cache: `blobs/HASH` has the content, and `snapshots/COMMIT/FILE` links to it.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use evenkeel_common::{Error, Result};

use super::client::{Client, Expected, with_retries};
use crate::model::digest::Digest;

/// In bytes. Such a file is hashed at every start: it costs nothing, and an error's body in a file's place is this small.
const SMALL_FILE: u64 = 1 << 20;

pub struct Repository {
    cache: PathBuf,
    name: String,
    pub folder: PathBuf,
}

pub struct Snapshot {
    pub folder: PathBuf,
    pub commit: String,
}

/// A file that is here and sound.
pub struct Fetched {
    pub path: PathBuf,
    /// Whether the snapshot had a damaged file in its place.
    pub repairs: bool,
}

impl Repository {
    pub fn new(cache: &Path, name: &str) -> Self {
        let name = format!("models--{}", name.replace('/', "--"));
        Self { cache: cache.to_owned(), folder: cache.join(&name), name }
    }

    pub fn snapshot(&self, commit: &str) -> Snapshot {
        Snapshot { folder: self.folder.join("snapshots").join(commit), commit: commit.to_owned() }
    }

    /// Downloads a file unless it is here with the hub's hash. Nothing gets a blob's name before it has been checked.
    pub fn fetch(&self, client: &Client, commit: &str, file: &str) -> Result<Fetched> {
        let link = self.snapshot(commit).folder.join(file);
        let mut expected = with_retries(|| client.describe(commit, file))?;
        let named = expected.digest.clone().or_else(|| Digest::of_link(&link));
        if named.is_some_and(|digest| is_as_expected(&link, &Expected { digest: Some(digest), ..expected })) {
            return Ok(Fetched { path: link, repairs: false });
        }
        let repairs = link.exists();
        let name = match &expected.digest {
            Some(digest) => digest.name(),
            None => format!("{commit}-{}", file.replace('/', "-")),
        };
        let blobs = self.folder.join("blobs");
        let _lock =
            self.lock(&name).and_then(|lock| fs::create_dir_all(&blobs).map(|()| lock)).map_err(self.unwritable())?;
        // Another revision may have the same file, or another process may have just fetched it.
        if expected.digest.is_some() && is_as_expected(&blobs.join(&name), &expected) {
            return Ok(Fetched { path: blobs.join(name), repairs });
        }

        let partial = blobs.join(format!("{name}.incomplete"));
        with_retries(|| {
            let mut out = File::create(&partial).map_err(self.unwritable())?;
            client.download(commit, file, &mut out, self.unwritable())?;
            out.sync_all().map_err(self.unwritable())?;
            let damaged = || Error::Unavailable(format!("{file} arrived damaged; check the network and any proxy"));
            is_as_expected(&partial, &expected).then_some(()).ok_or_else(damaged)
        })
        .inspect_err(|_| drop(fs::remove_file(&partial)))?;
        let digest = expected.digest.take().map_or_else(|| File::open(&partial).and_then(Digest::sha256), Ok);
        let path = blobs.join(digest.map_err(self.unwritable())?.name());
        fs::rename(&partial, &path).map_err(self.unwritable())?;
        Ok(Fetched { path, repairs })
    }

    /// Puts a fetched file in its snapshot.
    pub fn link(&self, commit: &str, file: &str, fetched: &Fetched) -> Result<()> {
        let link = self.snapshot(commit).folder.join(file);
        let Ok(blob) = fetched.path.strip_prefix(self.folder.join("blobs")) else { return Ok(()) };
        // Relative, so that the cache can be moved.
        let target = Path::new(&"../".repeat(2 + file.matches('/').count())).join("blobs").join(blob);
        let folder = link.parent().unwrap_or(&self.folder);
        let make = |path: &Path| {
            #[cfg(unix)]
            return std::os::unix::fs::symlink(&target, path);
            #[cfg(not(unix))]
            return fs::hard_link(folder.join(&target), path);
        };
        fs::create_dir_all(folder)
            .and_then(|()| Ok(tempfile::Builder::new().make_in(folder, make)?.persist(&link)?))
            .map_err(self.unwritable())
    }

    /// The lock that Python's libraries take too. It ends with the process.
    fn lock(&self, blob: &str) -> io::Result<File> {
        let folder = self.cache.join(".locks").join(&self.name);
        fs::create_dir_all(&folder)?;
        let file = File::create(folder.join(format!("{blob}.lock")))?;
        file.lock()?;
        Ok(file)
    }

    fn unwritable(&self) -> impl Fn(io::Error) -> Error {
        |cause| {
            Error::Unavailable(format!(
                "{} can't be written: {cause}; free space there or give --models-dir",
                self.cache.display()
            ))
        }
    }
}

fn is_as_expected(path: &Path, expected: &Expected) -> bool {
    let check = || {
        let file = File::open(path)?;
        let size = file.metadata()?.len();
        match &expected.digest {
            Some(digest) => digest.matches(file, size),
            None => Ok(expected.size.is_none_or(|expected| expected == size)),
        }
    };
    check().unwrap_or(false)
}

pub fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().ok()?.modified().ok()
}

/// Whether a snapshot's file has the size it had, and the hash that it is named by. Hashing all weights would take
/// seconds, so a large file is hashed only if it was written after it was `checked`.
pub fn is_sound(link: &Path, size: Option<u64>, checked: Option<SystemTime>) -> bool {
    let Ok(about) = link.metadata() else { return false };
    let suspect = about.len() <= SMALL_FILE || checked.is_some() && modified(link) > checked;
    let digest = Digest::of_link(link).filter(|_| suspect);
    size.is_none_or(|size| size == about.len()) && is_as_expected(link, &Expected { digest, size: None })
}
