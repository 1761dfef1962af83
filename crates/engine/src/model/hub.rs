//! Fetching models into a folder laid out as the Hugging Face cache, which Python's libraries share.
//!
//! A finished download leaves a manifest. With one, a start needs no network, and a missing or cut file is noticed.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use evenkeel_common::{Error, Result, progress};
use hf_hub::progress::{DownloadEvent, Progress, ProgressEvent, ProgressHandler};
use hf_hub::{HFClient, HFError, HFRepositorySync, RepoTypeModel};
use indicatif::ProgressBar;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::source::{map, replace};

/// The revisions that the documented figures were measured on.
const PINNED: [(&str, &str); 8] = [
    ("FacebookAI/xlm-roberta-base", "e73636d4f797dec63c3081bb6ed5c7b0bb3f2089"),
    ("cross-encoder/stsb-roberta-base", "d576534b67143e2c70ee9966d7fdbf5835728d13"),
    ("dslim/bert-base-NER", "d1a3e8f13f8c3566299d95fcfc9a8d2382a9affc"),
    ("google-bert/bert-base-multilingual-cased", "3f076fdb1ab68d5b2880cb87a0886f315b8146f8"),
    ("sentence-transformers/all-MiniLM-L6-v2", "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"),
    ("sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", "e8f8c211226b894fcb81acc59f3b34ba3efd5f42"),
    ("sentence-transformers/paraphrase-multilingual-mpnet-base-v2", "4328cf26390c98c5e3c738b4460a05b95f4911f5"),
    ("unitary/toxic-bert", "4d6c22e74ba2fdd26bc4f7238f50766b045a0d94"),
];

/// Of each row, the first choice that a repository has whole is fetched.
const WANTED: &[&[&[&str]]] = &[
    &[&["config.json"]],
    &[&["tokenizer_config.json"]],
    &[&["tokenizer.json"], &["vocab.txt"], &["vocab.json", "merges.txt"]],
    &[&["modules.json"]],
    &[&["1_Pooling/config.json"]],
    &[&["sentence_bert_config.json"]],
    &[&["adapter_config.json", "adapter_model.safetensors"]],
    &[&["heads.json"]],
    &[&["token_head.safetensors"]],
    // What `evenkeel train` writes beside an adapter, for `Checkpoint::attachment`. Scores differ without it.
    &[&["toxicity.json"]],
    &[&["ngrams.bin"]],
    &[&["blend.json"]],
    &[&["training_sets.json"]],
    &[&["model.safetensors"], &["pytorch_model.bin"]],
];

const ATTEMPTS: usize = 3;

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

pub struct Snapshot {
    pub folder: PathBuf,
    pub commit: String,
}

impl Hub {
    /// huggingface.co, cached in `folder`.
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, offline: false, endpoint: None, refresh: false, library: None }
    }

    pub fn usual_folder() -> PathBuf {
        hf_hub::resolve_cache_dir()
    }

    pub fn fetch(&self, name: &str, revision: Option<&str>) -> Result<Snapshot> {
        let pinned = PINNED.iter().find(|(pinned, _)| *pinned == name).map(|(_, commit)| *commit);
        let revision = revision.or(pinned).unwrap_or("main");
        let repository = self.folder.join(format!("models--{}", name.replace('/', "--")));
        let snapshot =
            |commit: &str| Snapshot { folder: repository.join("snapshots").join(commit), commit: commit.to_owned() };
        let manifest_path = repository.join("evenkeel").join(format!("{revision}.json"));
        let not_here = |what: String| {
            Error::NotFound(format!(
                "{what}; run `evenkeel models pull` with the same settings where there is a network"
            ))
        };

        let manifest =
            std::fs::read(&manifest_path).ok().and_then(|json| serde_json::from_slice::<Manifest>(&json).ok());
        if let Some(manifest) = manifest.filter(|_| self.offline || !self.refresh) {
            let snapshot = snapshot(&manifest.commit);
            match manifest.sizes.iter().find(|(file, size)| size_of(&snapshot.folder.join(file)) != Some(**size)) {
                None => return Ok(snapshot),
                Some((file, _)) if self.offline => {
                    return Err(not_here(format!("{} is missing or cut short", snapshot.folder.join(file).display())));
                }
                Some(_) => {}
            }
        } else if self.offline {
            // Another client may have filled the cache.
            let commit = std::fs::read_to_string(repository.join("refs").join(revision));
            let snapshot = snapshot(commit.as_deref().map_or(revision, str::trim));
            let present = snapshot.folder.is_dir();
            return present.then_some(snapshot).ok_or_else(|| not_here(format!("{} is missing", repository.display())));
        }

        let manifest = self.download(name, revision)?;
        replace(&manifest_path, |file| file.write_all(&serde_json::to_vec_pretty(&manifest)?))?;
        Ok(snapshot(&manifest.commit))
    }

    fn download(&self, name: &str, revision: &str) -> Result<Manifest> {
        let refused = |cause| explain(cause, &self.folder);
        let http =
            reqwest::Client::builder().connect_timeout(Duration::from_secs(15)).read_timeout(Duration::from_secs(300));
        let mut client = HFClient::builder()
            .client(http.build().map_err(Error::internal)?)
            .cache_dir(&self.folder)
            .retry_max_attempts(2);
        if let Some(endpoint) = &self.endpoint {
            client = client.endpoint(endpoint);
        }
        let (owner, model) = hf_hub::split_id(name);
        let repository = client.build_sync().map_err(refused)?.model(owner, model);
        let about = repository.info().revision(revision).send().map_err(refused)?;
        let listed: Vec<String> = about.siblings.into_iter().flatten().map(|file| file.rfilename).collect();
        let commit = about.sha.filter(|commit| commit.bytes().all(|byte| byte.is_ascii_hexdigit()));
        let commit = commit.ok_or_else(|| Error::Unavailable("the hub named no commit; check HF_ENDPOINT".into()))?;

        let mut sizes = BTreeMap::new();
        for choices in WANTED {
            let choice = choices.iter().find(|files| files.iter().all(|file| listed.iter().any(|name| name == file)));
            for file in choice.copied().unwrap_or_default() {
                sizes.insert((*file).to_owned(), self.download_file(&repository, name, &commit, file)?);
            }
        }
        Ok(Manifest { commit, sizes })
    }

    fn download_file(
        &self,
        repository: &HFRepositorySync<RepoTypeModel>,
        name: &str,
        commit: &str,
        file: &str,
    ) -> Result<u64> {
        let mut failure = Error::Unavailable(format!("{file} kept arriving damaged; check the network and any proxy"));
        for attempt in 0..ATTEMPTS {
            let bar = Bar { bar: progress::bytes(&format!("{name} {file}"), None), file: format!("{name}/{file}") };
            let request = repository.download_file().filename(file).revision(commit).force_download(attempt > 0);
            match request.progress(Progress::new(bar)).send() {
                Ok(path) if is_whole(&path)? => return Ok(size_of(&path).unwrap_or_default()),
                Ok(_) => tracing::warn!(model = name, file, "the file is damaged; fetching it again"),
                Err(cause) => failure = explain(cause, &self.folder),
            }
        }
        Err(failure)
    }
}

fn size_of(path: &Path) -> Option<u64> {
    path.metadata().ok().map(|about| about.len())
}

/// The cache names a large file by its SHA-256. A small one is JSON or lines of text.
fn is_whole(path: &Path) -> Result<bool> {
    let bytes = map(path)?;
    let blob = path.canonicalize().map_err(Error::file(path))?;
    Ok(match blob.file_name().and_then(|name| name.to_str()).filter(|name| name.len() == 64) {
        Some(digest) => Sha256::digest(&bytes).iter().map(|byte| format!("{byte:02x}")).collect::<String>() == digest,
        None if path.extension().is_some_and(|kind| kind == "json") => {
            serde_json::from_slice::<serde::de::IgnoredAny>(&bytes).is_ok()
        }
        None => !bytes.is_empty(),
    })
}

/// Only `Unavailable` is worth trying again.
fn explain(cause: HFError, folder: &Path) -> Error {
    match cause {
        HFError::RepoNotFound { .. } | HFError::RevisionNotFound { .. } | HFError::AuthRequired { .. } | HFError::Forbidden { .. } => {
            Error::NotFound("the hub has no such model or does not give it out; check the name, set HF_TOKEN for a private model, or give a folder".into())
        }
        HFError::Io(cause) => Error::Unavailable(format!("{} can't be written: {cause}; free space there or give --models-dir", folder.display())),
        cause => Error::Unavailable(format!(
            "the download failed: {cause}; check the network, or prepare a folder with `evenkeel models pull` and give --models-dir and --offline"
        )),
    }
}

struct Bar {
    bar: ProgressBar,
    /// For the log, where no bar is drawn.
    file: String,
}

impl ProgressHandler for Bar {
    fn on_progress(&self, event: &ProgressEvent) {
        match event {
            ProgressEvent::Download(DownloadEvent::Start { total_bytes, .. }) => {
                self.bar.set_length(*total_bytes);
                if self.bar.is_hidden() {
                    tracing::info!(file = self.file, bytes = total_bytes, "downloading");
                }
            }
            ProgressEvent::Download(DownloadEvent::Progress { files }) => {
                files.iter().for_each(|file| self.bar.set_position(file.bytes_completed))
            }
            ProgressEvent::Download(DownloadEvent::AggregateProgress { bytes_completed, .. }) => {
                self.bar.set_position(*bytes_completed)
            }
            _ => {}
        }
    }
}
