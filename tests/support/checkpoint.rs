//! Small checkpoints, laid out as real ones are, with seeded random weights.
//!
//! With `flagging`, a few weights are set by hand so that the model really finds those words: dimensions 0 and 1 mark
//! such a word, the first layer's attention seeks it out and copies the mark to dimensions 2 and 3, and the heads read them.

use std::collections::{BTreeMap, HashMap};
use std::io::Write;
use std::path::{Path, PathBuf};

use candle_core::{Device, Tensor};
pub use evenkeel_engine::model::Architecture;
use evenkeel_engine::model::{HeadLayout, TOKEN_HEAD};
use itertools::Itertools;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::json;

pub const WIDTH: usize = 32;
pub const LAYERS: usize = 2;
const CHARACTERS: &str = "abcdefghijklmnopqrstuvwxyzабвгдеёжзийклмнопрстуфхцчшщъыьэюя0123456789.,!?'\"-:;()@*/";

#[derive(Clone)]
pub struct Checkpoint {
    architecture: Architecture,
    words: Vec<String>,
    labels: Vec<String>,
    tags: Vec<String>,
    flagged: Vec<String>,
    raised: Vec<String>,
    multi_label: bool,
    max_tokens: usize,
    pickled: bool,
    seed: u64,
}

fn owned(texts: &[&str]) -> Vec<String> {
    texts.iter().map(ToString::to_string).collect()
}

impl Checkpoint {
    /// With no labels or tags it is a masked language model, which also gives embeddings and token states.
    pub fn new(architecture: Architecture) -> Self {
        let [words, labels, tags, flagged, raised] = Default::default();
        Self {
            architecture,
            words,
            labels,
            tags,
            flagged,
            raised,
            multi_label: true,
            max_tokens: 128,
            pickled: false,
            seed: 1,
        }
    }

    /// Lower-case words that are one token. Any other is spelled letter by letter.
    pub fn words(self, words: &[&str]) -> Self {
        Self { words: owned(words), ..self }
    }

    /// A sequence head with independent labels.
    pub fn labels(self, labels: &[&str]) -> Self {
        Self { labels: owned(labels), ..self }
    }

    /// A sequence head whose labels exclude each other.
    pub fn classes(self, labels: &[&str]) -> Self {
        Self { multi_label: false, ..self.labels(labels) }
    }

    /// A token head. With labels too, the checkpoint is an adapter on a base in a subfolder.
    pub fn tags(self, tags: &[&str]) -> Self {
        Self { tags: owned(tags), ..self }
    }

    /// A text with one of these words gets about 0.98 for the raised labels and any other about 0.02. The word gets tag 1.
    pub fn flagging(self, words: &[&str]) -> Self {
        Self { flagged: owned(words), ..self }
    }

    /// The labels that a flagged word raises: by default the first.
    pub fn raising(self, labels: &[&str]) -> Self {
        Self { raised: owned(labels), ..self }
    }

    pub fn max_tokens(self, max_tokens: usize) -> Self {
        Self { max_tokens, ..self }
    }

    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// As the papers' models are: `pytorch_model.bin`, and no `model_type`.
    pub fn pickled(self) -> Self {
        Self { pickled: true, ..self }
    }

    /// Writes the checkpoint, making the folder, and gives that back.
    pub fn write(&self, folder: impl AsRef<Path>) -> PathBuf {
        let folder = folder.as_ref();
        let two_heads = !self.labels.is_empty() && !self.tags.is_empty();
        let base = if two_heads { folder.join("base") } else { folder.to_owned() };
        std::fs::create_dir_all(&base).unwrap();
        let save = |path: PathBuf, json: serde_json::Value| std::fs::write(path, json.to_string()).unwrap();
        let vocabulary = self.vocabulary();
        std::fs::write(base.join("vocab.txt"), vocabulary.join("\n")).unwrap();
        save(base.join("tokenizer_config.json"), json!({"do_lower_case": true, "strip_accents": false}));
        save(base.join("config.json"), self.config(vocabulary.len()));
        let (token_head, tensors): (HashMap<_, _>, HashMap<_, _>) =
            self.tensors(&vocabulary).into_iter().partition(|(name, _)| name.starts_with(TOKEN_HEAD));
        match self.pickled {
            true => write_pickle(&tensors, &base.join("pytorch_model.bin")),
            false => candle_core::safetensors::save(&tensors, base.join("model.safetensors")).unwrap(),
        }
        if two_heads {
            candle_core::safetensors::save(&token_head, folder.join("token_head.safetensors")).unwrap();
            candle_core::safetensors::save(&HashMap::<String, Tensor>::new(), folder.join("adapter_model.safetensors"))
                .unwrap();
            save(folder.join("heads.json"), json!({"labels": self.labels, "tags": self.tags}));
            let adapter = json!({"peft_type": "LORA", "task_type": "SEQ_CLS", "base_model_name_or_path": base, "r": 1, "lora_alpha": 1});
            save(folder.join("adapter_config.json"), adapter);
        }
        folder.to_owned()
    }

    fn vocabulary(&self) -> Vec<String> {
        let pieces = CHARACTERS.chars().flat_map(|character| [character.to_string(), format!("##{character}")]);
        let words = self.words.iter().chain(&self.flagged).cloned();
        owned(&["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]).into_iter().chain(pieces).chain(words).unique().collect()
    }

    fn positions(&self) -> usize {
        self.max_tokens + usize::from(self.architecture == Architecture::Roberta)
    }

    fn config(&self, vocabulary: usize) -> serde_json::Value {
        let (names, task) = match (self.labels.len(), self.tags.len()) {
            (1.., _) => (&self.labels, "SequenceClassification"),
            (0, 1..) => (&self.tags, "TokenClassification"),
            (0, 0) => (&self.labels, "MaskedLM"),
        };
        json!({
            "model_type": (!self.pickled).then(|| self.architecture.prefix().trim_end_matches('.')),
            "architectures": [format!("{:?}For{task}", self.architecture)],
            "problem_type": self.multi_label.then_some("multi_label_classification"),
            "id2label": names.iter().enumerate().collect::<BTreeMap<_, _>>(),
            "vocab_size": vocabulary, "hidden_size": WIDTH, "intermediate_size": 2 * WIDTH, "hidden_act": "gelu",
            "num_hidden_layers": LAYERS, "num_attention_heads": 2, "max_position_embeddings": self.positions(),
            "type_vocab_size": 2, "layer_norm_eps": 1e-12, "pad_token_id": 0, "hidden_dropout_prob": 0.0, "initializer_range": 0.02,
        })
    }

    fn tensors(&self, vocabulary: &[String]) -> HashMap<String, Tensor> {
        let mut weights = Weights {
            random: StdRng::seed_from_u64(self.seed),
            by_hand: !self.flagged.is_empty(),
            matrices: BTreeMap::new(),
        };
        let prefix = self.architecture.prefix();
        let tables = [("word", vocabulary.len(), 1.5), ("position", self.positions(), 0.3), ("token_type", 2, 0.3)];
        for (table, rows, size) in &tables[..if self.architecture == Architecture::DistilBert { 2 } else { 3 }] {
            let table = weights.matrix(format!("{prefix}embeddings.{table}_embeddings.weight"), *rows, WIDTH, *size);
            for (row, values) in table.iter_mut().enumerate().filter(|_| !self.flagged.is_empty()) {
                let mark = if *size > 1.0 && self.flagged.contains(&vocabulary[row]) { 4.0 } else { 0.0 };
                values[..4].copy_from_slice(&[mark, -mark, 0.0, 0.0]);
            }
        }
        weights.norm(format!("{prefix}embeddings.LayerNorm"));
        for layer in 0..LAYERS {
            let (layer_prefix, names) = self.architecture.layer(layer);
            let module = |name: &str| format!("{prefix}{layer_prefix}.{name}");
            let on = if layer == 0 { 1.0 } else { 0.0 };
            weights.linear(module(names.qkv[0]), WIDTH, WIDTH, &[(0, 0.0, 8.0 * on)]);
            weights.linear(module(names.qkv[1]), WIDTH, WIDTH, &[(0, 2.0 * on, 0.0)]);
            weights.linear(module(names.qkv[2]), WIDTH, WIDTH, &[(0, on, 0.0)]);
            weights.linear(
                module(names.attention_output),
                WIDTH,
                WIDTH,
                &[(0, 0.0, 0.0), (0, 0.0, 0.0), (0, 0.5 * on, 0.0), (0, -0.5 * on, 0.0)],
            );
            weights.linear(module(names.ffn_up), 2 * WIDTH, WIDTH, &[]);
            weights.linear(module(names.ffn_down), WIDTH, 2 * WIDTH, &[(0, 0.0, 0.0); 4]);
            weights.norm(module(names.attention_norm));
            weights.norm(module(names.output_norm));
        }
        self.add_heads(&mut weights, vocabulary.len());
        let tensor = |name: &str, rows: Vec<Vec<f32>>| match name.ends_with("bias")
            || name.to_lowercase().ends_with("norm.weight")
        {
            true => Tensor::new(rows.concat(), &Device::Cpu),
            false => Tensor::new(rows, &Device::Cpu),
        };
        weights.matrices.into_iter().map(|(name, rows)| (name.clone(), tensor(&name, rows).unwrap())).collect()
    }

    fn add_heads(&self, weights: &mut Weights, vocabulary: usize) {
        let layout = HeadLayout::of(self.architecture);
        let hidden = if self.architecture == Architecture::Bert {
            format!("bert.{}", layout.hidden)
        } else {
            layout.hidden.to_owned()
        };
        if self.architecture == Architecture::Bert || !self.labels.is_empty() {
            weights.linear(hidden, WIDTH, WIDTH, &[(2, 0.5, 0.0), (0, 0.0, 0.0)]);
        }
        let reader = |raised: bool, gain: f32| {
            if raised { (0, gain, -4.0) } else { (0, 0.0, if self.multi_label { -4.0 } else { 0.0 }) }
        };
        if !self.labels.is_empty() {
            let raised = if self.raised.is_empty() { &self.labels[..1] } else { &self.raised };
            let rows: Vec<Row> = self.labels.iter().map(|label| reader(raised.contains(label), 8.0)).collect();
            weights.linear(layout.output.to_owned(), rows.len(), WIDTH, &rows);
        }
        if !self.tags.is_empty() {
            let rows: Vec<Row> =
                (0..self.tags.len()).map(|tag| if tag == 0 { (0, 0.0, 0.0) } else { reader(tag == 1, 2.0) }).collect();
            weights.linear(
                if self.labels.is_empty() { "classifier" } else { TOKEN_HEAD }.to_owned(),
                rows.len(),
                WIDTH,
                &rows,
            );
        }
        if self.labels.is_empty() && self.tags.is_empty() {
            let (dense, norm, bias) = match self.architecture {
                Architecture::Roberta => ("lm_head.dense", "lm_head.layer_norm", "lm_head.bias"),
                Architecture::DistilBert => ("vocab_transform", "vocab_layer_norm", "vocab_projector.bias"),
                _ => ("cls.predictions.transform.dense", "cls.predictions.transform.LayerNorm", "cls.predictions.bias"),
            };
            weights.linear(dense.to_owned(), WIDTH, WIDTH, &[]);
            weights.norm(norm.to_owned());
            weights.matrix(bias.to_owned(), vocabulary, 1, 1.0);
        }
    }
}

/// An output that is `gain * (input[from] - input[from + 1]) + bias`, as (from, gain, bias).
type Row = (usize, f32, f32);

struct Weights {
    random: StdRng,
    by_hand: bool,
    matrices: BTreeMap<String, Vec<Vec<f32>>>,
}

impl Weights {
    fn matrix(&mut self, name: String, rows: usize, columns: usize, size: f32) -> &mut Vec<Vec<f32>> {
        let values =
            (0..rows).map(|_| (0..columns).map(|_| size * self.random.random_range(-1.0..1.0)).collect()).collect();
        self.matrices.entry(name).or_insert(values)
    }

    /// When set by hand, the first outputs are `rows`, and the rest are small enough not to disturb them.
    fn linear(&mut self, module: String, outputs: usize, inputs: usize, rows: &[Row]) {
        let (rows, size) = if self.by_hand { (rows, 0.01) } else { (&[][..], 0.25) };
        for (values, &(from, gain, _)) in
            self.matrix(format!("{module}.weight"), outputs, inputs, size).iter_mut().zip(rows)
        {
            values.fill(0.0);
            values[from..from + 2].copy_from_slice(&[gain, -gain]);
        }
        for (values, &(_, _, bias)) in self.matrix(format!("{module}.bias"), outputs, 1, size).iter_mut().zip(rows) {
            values[0] = bias;
        }
    }

    fn norm(&mut self, module: String) {
        let size = if self.by_hand { 0.0 } else { 0.1 };
        self.matrix(format!("{module}.weight"), WIDTH, 1, size).iter_mut().for_each(|values| values[0] += 1.0);
        self.matrix(format!("{module}.bias"), WIDTH, 1, size);
    }
}

/// What `torch.save` writes for a state dict: a zip of a protocol 2 pickle and each tensor's storage.
fn write_pickle(tensors: &HashMap<String, Tensor>, path: &Path) {
    let text = |text: &str| [b"X", &(text.len() as u32).to_le_bytes()[..], text.as_bytes()].concat();
    let number = |number: usize| [b"J", &(number as u32).to_le_bytes()[..]].concat();
    let tuple = |numbers: &[usize]| {
        [b"(".to_vec(), numbers.iter().flat_map(|&each| number(each)).collect(), b"t".to_vec()].concat()
    };
    let mut archive = zip::ZipWriter::new(std::fs::File::create(path).unwrap());
    let mut add = |name: &str, bytes: &[u8]| {
        archive
            .start_file(
                format!("archive/{name}"),
                zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored),
            )
            .unwrap();
        archive.write_all(bytes).unwrap();
    };
    let mut pickle = b"\x80\x02}(".to_vec();
    for (key, (name, tensor)) in tensors.iter().enumerate() {
        add(&format!("data/{key}"), bytemuck::cast_slice(&tensor.flatten_all().unwrap().to_vec1::<f32>().unwrap()));
        let storage = [
            text("storage"),
            b"ctorch\nFloatStorage\n".into(),
            text(&key.to_string()),
            text("cpu"),
            number(tensor.elem_count()),
        ];
        pickle.extend(
            [text(name), b"ctorch._utils\n_rebuild_tensor_v2\n((".into(), storage.concat(), b"tQ".into()].concat(),
        );
        pickle.extend(
            [number(0), tuple(tensor.dims()), tuple(tensor.stride()), b"\x89ccollections\nOrderedDict\n)RtR".into()]
                .concat(),
        );
    }
    add("data.pkl", &[&pickle[..], b"u."].concat());
    archive.finish().unwrap();
}
