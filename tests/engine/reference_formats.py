"""Writes small checkpoints in the forms that transformers, peft and SentencePiece save, and records what they compute.

Run it from the repository's root. It rewrites tests/engine/recorded/formats/, and needs those libraries and torch.
"""

import io
import json
import shutil
import string
import tempfile
from pathlib import Path
from typing import Any

import peft
import sentencepiece
import torch
import transformers

FOLDER = Path("tests/engine/recorded/formats")
CORPUS = Path("crates/engine/src/model/samples.txt").read_text().splitlines()
TEXTS = ["What a lovely morning!", "  two  spaces,\ta tab, ｗide 🚀🚀 ", "Завтра Ольга летит:)в Берлин.", ""]
PIECE_OPTIONS: dict[str, dict[str, Any]] = {
    "unigram": {},
    "bpe": {"model_type": "bpe"},
    "bytes": {"byte_fallback": True, "vocab_size": 500, "remove_extra_whitespaces": False},
    "symbols": {"model_type": "bpe", "user_defined_symbols": [":)"], "add_dummy_prefix": False},
}


def pieces(**options: Any) -> bytes:
    """A SentencePiece model with T5's ids. Its map of characters is short, since the usual one takes 200 kB."""
    model = io.BytesIO()
    with tempfile.NamedTemporaryFile("w") as rules:
        rules.write("FF57\t77\n9\t20\n")
        rules.flush()
        usual = {"vocab_size": 240, "pad_id": 0, "eos_id": 1, "unk_id": 2, "bos_id": -1, "minloglevel": 2}
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(CORPUS), model_writer=model, normalization_rule_tsv=rules.name, **usual | options
        )
    return model.getvalue()


def shaken(model: Any) -> Any:
    for weight in model.parameters():
        if weight.requires_grad:
            weight += 0.3 * torch.randn_like(weight)
    return model.eval()


def tokens() -> dict[str, Any]:
    record = {}
    for name, options in PIECE_OPTIONS.items():
        model = pieces(**options)
        (FOLDER / f"{name}.model").write_bytes(model)
        record[name] = sentencepiece.SentencePieceProcessor(model_proto=model).encode(TEXTS)
    return record


def t5() -> list[str | None]:
    """As Flan is once transformers 5 has saved it, in shards, and with only SentencePiece's file."""
    folder = FOLDER / "t5"
    sizes = {"d_model": 8, "d_kv": 4, "d_ff": 8, "num_layers": 1, "num_heads": 2, "vocab_size": 240}
    config = {**sizes, "feed_forward_proj": "gated-gelu", "tie_word_embeddings": False, "decoder_start_token_id": 0}
    model = transformers.T5ForConditionalGeneration(transformers.T5Config.from_dict(config))
    model.lm_head.weight = torch.nn.Parameter(torch.randn(240, 8))
    model.lm_head.weight[1] *= 1.5  # so that outputs end
    shaken(model).save_pretrained(folder, max_shard_size="12KB")
    shutil.copy(FOLDER / "unigram.model", folder / "spiece.model")
    tokenizer = transformers.T5Tokenizer.from_pretrained(folder)
    ids = [model.generate(**tokenizer(text, return_tensors="pt"), max_new_tokens=64)[0] for text in TEXTS]
    return [tokenizer.decode(output, skip_special_tokens=True) if output[-1] == 1 else None for output in ids]


def adapters() -> dict[str, Any]:
    base = FOLDER / "bert"
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    vocabulary += [prefix + letter for letter in string.ascii_lowercase for prefix in ("", "##")]
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = {**sizes, "vocab_size": len(vocabulary), "max_position_embeddings": 64}
    kind: Any = transformers.BertForSequenceClassification
    shaken(kind(transformers.BertConfig.from_dict(config))).save_pretrained(base)
    (base / "vocab.txt").write_text("\n".join(vocabulary) + "\n")
    tokenizer = transformers.BertTokenizer.from_pretrained(base)
    record = {}
    for bias in ("all", "lora_only"):
        options: Any = {"task_type": "SEQ_CLS", "r": 2, "target_modules": ["value", "dense"], "bias": bias}
        model = shaken(peft.get_peft_model(kind.from_pretrained(base), peft.LoraConfig(**options)))
        model.save_pretrained(FOLDER / f"bias-{bias}")
        (FOLDER / f"bias-{bias}" / "README.md").unlink()
        logits = torch.cat([model(**tokenizer(text, return_tensors="pt")).logits for text in TEXTS])
        record[f"bias-{bias}"] = [round(value, 6) for value in logits.softmax(-1).flatten().tolist()]
    return record


def main() -> None:
    torch.set_grad_enabled(False)
    torch.manual_seed(1)
    shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir()
    record = {"texts": TEXTS, "tokens": tokens(), "adapters": adapters(), "generated": t5()}
    (FOLDER / "results.json").write_text(json.dumps(record, ensure_ascii=False) + "\n")


if __name__ == "__main__":
    main()
