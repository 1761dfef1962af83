//! Fetching models into a folder laid out as the Hugging Face cache, which Python's libraries share.
//!
//! A finished download leaves a manifest. With one, a start needs no network, and a missing or damaged file is noticed.

mod cache;
mod client;

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};

use evenkeel_common::{Error, Result};
use serde::{Deserialize, Serialize};

use self::cache::{Repository, Snapshot, is_sound, modified};
use self::client::{Client, with_retries};
use super::layout::{WEIGHTS_FILES, is_index, model_files, shards};
use super::source::replace;
use super::{adapter, packed, tokenizer};

#[derive(Clone, Debug)]
pub struct Hub {
    pub folder: PathBuf,
    pub offline: bool,
    /// A mirror's address, in place of `HF_ENDPOINT` or huggingface.co.
    pub endpoint: Option<String>,
    /// Ask the hub again and check every file, even if the manifest is satisfied.
    pub refresh: bool,
    pub library: Option<&'static dyn super::Library>,
}

#[derive(Serialize, Deserialize)]
struct Manifest {
    commit: String,
    sizes: BTreeMap<String, u64>,
}

impl Manifest {
    /// `None` for one that lists no whole model: a version that couldn't read the rest may have written it.
    fn read(path: &Path) -> Option<Self> {
        let manifest: Self = serde_json::from_slice(&std::fs::read(path).ok()?).ok()?;
        let has = |file: &str| manifest.sizes.contains_key(file);
        let is_whole = WEIGHTS_FILES.into_iter().any(has) && tokenizer::FILES.iter().any(|files| has(files[0]));
        (is_whole || has(adapter::CONFIG_FILE)).then_some(manifest)
    }

    /// The first file that is missing or damaged. `path` is the manifest's own, whose time is that of the last check.
    fn damaged_file(&self, repository: &Repository, path: &Path) -> Option<PathBuf> {
        let (folder, checked) = (repository.snapshot(&self.commit).folder, modified(path));
        let mut files = self.sizes.iter().map(|(file, &size)| (folder.join(file), size));
        let damaged = files.clone().find(|(file, size)| !is_sound(file, Some(*size), checked));
        if damaged.is_none() && files.any(|(file, _)| modified(&file) > checked) {
            // This spares the next start the hashing. The folder may be read-only.
            self.write(path).ok();
        }
        damaged.map(|(file, _)| file)
    }

    fn write(&self, path: &Path) -> Result<()> {
        replace(path, |file| file.write_all(&serde_json::to_vec_pretty(self)?))
    }
}

impl Hub {
    /// huggingface.co, cached in `folder`.
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, offline: false, endpoint: None, refresh: false, library: None }
    }

    pub fn usual_folder() -> PathBuf {
        client::cache_folder()
    }

    pub(super) fn attachments(&self) -> &'static [&'static str] {
        self.library.map_or(&[], |library| library.attachments())
    }

    pub fn fetch(&self, name: &str, revision: Option<&str>) -> Result<Snapshot> {
        let revision = revision.or_else(|| self.library?.pinned_revision(name)).unwrap_or("main");
        let repository = Repository::new(&self.folder, name);
        let manifest_path = repository.folder.join("evenkeel").join(format!("{revision}.json"));
        let client = || Client::new(self.endpoint.as_deref(), name);

        let manifest = match Manifest::read(&manifest_path).filter(|_| self.offline || !self.refresh) {
            Some(manifest) => match manifest.damaged_file(&repository, &manifest_path) {
                None => return Ok(repository.snapshot(&manifest.commit)),
                Some(file) if self.offline => return Err(not_here(&file)),
                Some(_) => {
                    self.download(&client()?, &repository, &manifest.commit, manifest.sizes.into_keys().collect())?
                }
            },
            None if self.offline => return self.fetched_by_another_client(&repository, revision),
            None => {
                let client = client()?;
                let listing = with_retries(|| client.list(revision))?;
                let files = model_files(|file| listing.has(file), self.attachments());
                self.download(&client, &repository, &listing.commit, files)?
            }
        };
        manifest.write(&manifest_path)?;
        Ok(repository.snapshot(&manifest.commit))
    }

    fn fetched_by_another_client(&self, repository: &Repository, revision: &str) -> Result<Snapshot> {
        let commit = std::fs::read_to_string(repository.folder.join("refs").join(revision));
        let snapshot = repository.snapshot(commit.as_deref().map_or(revision, str::trim));
        if !snapshot.folder.is_dir() {
            return Err(not_here(&repository.folder));
        }
        let files = model_files(|file| snapshot.folder.join(file).is_symlink(), self.attachments());
        let damaged = files.iter().map(|file| snapshot.folder.join(file)).find(|file| !is_sound(file, None, None));
        damaged.map_or(Ok(snapshot), |file| Err(not_here(&file)))
    }

    /// Fetches these files and the shards that they name. The snapshot gets none until all are here, since a model with no
    /// `tokenizer_config.json` would load and give other scores.
    fn download(
        &self,
        client: &Client,
        repository: &Repository,
        commit: &str,
        mut files: Vec<String>,
    ) -> Result<Manifest> {
        let mut fetched = BTreeMap::new();
        while let Some(file) = files.pop() {
            if fetched.contains_key(&file) {
                continue;
            }
            let here = repository.fetch(client, commit, &file)?;
            if is_index(&file) {
                files.extend(shards(&file, &std::fs::read(&here.path).map_err(Error::file(&here.path))?)?);
            }
            fetched.insert(file, here);
        }
        if fetched.values().any(|file| file.repairs) {
            tracing::warn!(folder = %repository.folder.display(), "damaged files were fetched again");
            // This model, and any adapter on it, may have been quantized with the damaged files.
            std::fs::remove_dir_all(self.folder.join(packed::FOLDER)).ok();
        }
        let mut sizes = BTreeMap::new();
        for (file, here) in fetched {
            repository.link(commit, &file, &here)?;
            sizes.insert(file, here.path.metadata().map_err(Error::file(&here.path))?.len());
        }
        Ok(Manifest { commit: commit.to_owned(), sizes })
    }
}

fn not_here(path: &Path) -> Error {
    Error::NotFound(format!(
        "{} is missing or damaged; run `evenkeel models pull` with the same settings where there is a network",
        path.display()
    ))
}
