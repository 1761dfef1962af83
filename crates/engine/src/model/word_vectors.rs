//! Static word vectors: word2vec's text and binary files (FastText's `.vec` is the first), and FastText's `.bin`.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use evenkeel_common::{Error, Result, text};
use fasttext::FastText;
use foldhash::HashMap;

const FASTTEXT_MAGIC: [u8; 4] = fasttext::fasttext::FASTTEXT_FILEFORMAT_MAGIC_INT32.to_le_bytes();
const MAX_WIDTH: usize = 1 << 14;

pub enum WordVectors {
    Listed {
        rows: HashMap<Box<str>, usize>,
        width: usize,
        values: Vec<f32>,
    },
    /// It also has a vector for an unknown word, from the word's character n-grams.
    Subwords(Box<FastText>),
}

impl WordVectors {
    pub fn open(path: &Path) -> Result<Self> {
        let file = File::open(path).map_err(Error::file(path))?;
        Self::read(&mut BufReader::with_capacity(1 << 20, file)).map_err(|cause| {
            let formats = "give an unpacked word2vec file (text or binary), or a FastText .vec or .bin";
            Error::Invalid(format!("{} can't be read as word vectors: {cause}; {formats}", path.display()))
        })
    }

    /// The word as written, or else in lower case.
    pub fn vector(&self, word: &str) -> Option<Vec<f32>> {
        match self {
            Self::Listed { rows, width, values } => {
                let row = rows
                    .get(word)
                    .or_else(|| rows.get(&*word.to_lowercase()))
                    .or_else(|| rows.get(&*text::fold(word)))?;
                Some(values[row * width..][..*width].to_vec())
            }
            Self::Subwords(model) => {
                Some(model.get_word_vector(word)).filter(|vector| vector.iter().any(|&it| it != 0.0))
            }
        }
    }

    fn read(reader: &mut impl BufRead) -> io::Result<Self> {
        if reader.fill_buf()?.starts_with(&FASTTEXT_MAGIC) {
            return FastText::load(reader).map(|model| Self::Subwords(model.into())).map_err(io::Error::other);
        }
        let mut line = String::new();
        reader.by_ref().take(64).read_line(&mut line)?;
        let header: Option<Vec<usize>> = line.split_whitespace().map(|number| number.parse().ok()).collect();
        let Some(&[count, width @ 1..=MAX_WIDTH]) = header.as_deref() else {
            return Err(io::Error::other("the first line should hold the number of words and their dimension"));
        };
        // Nothing in the header tells the two formats apart, but a binary row doesn't read as numbers.
        let first_row = reader.fill_buf()?.split(|&byte| byte == b'\n').next().unwrap_or_default();
        let is_text = text_row(first_row, width, &mut Vec::new()).is_some();

        let (mut rows, mut values, mut bytes) = (HashMap::default(), Vec::new(), Vec::new());
        for row in 0..count {
            bytes.clear();
            reader.read_until(if is_text { b'\n' } else { b' ' }, &mut bytes)?;
            let word = if is_text {
                text_row(&bytes, width, &mut values)
            } else {
                binary_row(reader, width, &mut values).ok().map(|()| bytes.trim_ascii())
            };
            let word = word.filter(|_| values[row * width..].iter().all(|value| value.is_finite()));
            let word =
                word.ok_or_else(|| io::Error::other(format!("word {} of {count} lacks {width} numbers", row + 1)))?;
            // The word2vec tool cuts long words in the middle of a character.
            rows.entry(String::from_utf8_lossy(word).into()).or_insert(row);
        }
        Ok(Self::Listed { rows, width, values })
    }
}

/// Appends the row's numbers and gives its word.
fn text_row<'a>(row: &'a [u8], width: usize, values: &mut Vec<f32>) -> Option<&'a [u8]> {
    let mut fields = row.split(u8::is_ascii_whitespace).filter(|field| !field.is_empty());
    let (word, start) = (fields.next()?, values.len());
    for field in fields {
        values.push(str::from_utf8(field).ok()?.parse().ok()?);
    }
    (values.len() == start + width).then_some(word)
}

fn binary_row(reader: &mut impl Read, width: usize, values: &mut Vec<f32>) -> io::Result<()> {
    let mut bytes = vec![0; 4 * width];
    reader.read_exact(&mut bytes)?;
    values.extend(bytes.as_chunks().0.iter().map(|&value| f32::from_le_bytes(value)));
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_and_binary_files_give_the_same_vectors() {
        let row = |word: &str, values: [f32; 2]| {
            [word.as_bytes(), b" ", values.map(f32::to_le_bytes).as_flattened(), b"\n"].concat()
        };
        let binary = [b"2 2\n".to_vec(), row("кот", [1.0, -0.5]), row("dog", [0.25, 2.0])].concat();
        for mut file in ["2 2\r\nкот 1 -0.5 \r\ndog 0.25 2".as_bytes(), &binary] {
            let vectors = WordVectors::read(&mut file).unwrap();
            assert_eq!(
                ["Кот", "dog", "bird"].map(|word| vectors.vector(word)),
                [Some(vec![1.0, -0.5]), Some(vec![0.25, 2.0]), None]
            );
        }
    }

    #[test]
    fn a_cut_or_foreign_file_is_refused() {
        for (file, cause) in [
            ("3 2\na 1 2\nb 1 2\n", "word 3 of 3"),
            ("2 2\na 1 2\nb 1 NaN\n", "word 2 of 2"),
            ("hello\n", "first line"),
        ] {
            assert!(WordVectors::read(&mut file.as_bytes()).err().unwrap().to_string().contains(cause), "{file}");
        }
    }

    #[test]
    fn a_fasttext_model_has_vectors_for_unknown_words() {
        let folder = tempfile::tempdir().unwrap();
        let (corpus, model) = (folder.path().join("corpus.txt"), folder.path().join("model.bin"));
        std::fs::write(&corpus, "the cat sleeps on the window\n".repeat(5)).unwrap();
        let args = fasttext::args::Args {
            input: corpus,
            dim: 4,
            bucket: 50,
            min_count: 1,
            epoch: 1,
            thread: 1,
            verbose: 0,
            ..Default::default()
        };
        let trained = FastText::train(args).unwrap();
        trained.save_model(&model).unwrap();
        assert_eq!(WordVectors::open(&model).unwrap().vector("windows"), Some(trained.get_word_vector("windows")));
    }
}
