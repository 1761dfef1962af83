"""Records what Python's transformers and peft compute, for the Rust tests to match.

Run it from the repository's root. It rewrites tests/engine/recorded/, and needs torch, transformers and peft.
"""

import json
import shutil
import string
from pathlib import Path
from typing import Any

import peft
import torch
import transformers

RECORDED = Path("tests/engine/recorded")
TEXTS = [
    "What a lovely morning in Lisbon, Maria!",
    "shut up, you clueless clown, nobody at Siemens wants you here",
    "Завтра Ольга летит в Берлин.",
]
PAIRS = [(TEXTS[0], "Maria, the morning in Lisbon is lovely."), (TEXTS[0], "It rains in Oslo."), (TEXTS[2], TEXTS[1])]
MASKED = ("The cat sleeps on the ", " all day.")
PROMPTS = [
    "Translate to German: The old bridge over the river was closed for repairs during the whole of last summer.",
    "Write a long sentence about a dog who learns to sail a boat across the ocean.",
]


def load(kind: Any, name: str | Path, **options: Any) -> tuple[Any, Any]:
    return kind.from_pretrained(
        name, dtype=torch.float32, **options
    ).eval(), transformers.AutoTokenizer.from_pretrained(name)


def outputs(model: Any, tokenizer: Any, *texts: str) -> Any:
    return model(**tokenizer(*texts, return_tensors="pt"))


def sequence(name: str | Path, pairs: bool = False, sigmoid: bool = True) -> dict[str, Any]:
    model, tokenizer = load(transformers.AutoModelForSequenceClassification, name)
    inputs = PAIRS if pairs else [(text,) for text in TEXTS]
    logits = torch.cat([outputs(model, tokenizer, *texts).logits for texts in inputs])
    return {"head": "pairs" if pairs else "sequence", "values": logits.sigmoid() if sigmoid else logits.softmax(-1)}


def tokens(name: str) -> dict[str, Any]:
    model, tokenizer = load(transformers.AutoModelForTokenClassification, name)
    logits = torch.cat([outputs(model, tokenizer, text).logits[0, 1:-1] for text in TEXTS])
    return {"head": "tokens", "values": logits.softmax(-1)}


def pooled(name: str | Path) -> dict[str, Any]:
    model, tokenizer = load(transformers.AutoModel, name)
    means = torch.cat([outputs(model, tokenizer, text).last_hidden_state.mean(1) for text in TEXTS])
    return {"head": "pooled", "values": means}


def masked(name: str) -> dict[str, Any]:
    """The five likeliest words, and their probabilities among themselves."""
    model, tokenizer = load(transformers.AutoModelForMaskedLM, name)
    text = tokenizer.mask_token.join(MASKED)
    logits = outputs(model, tokenizer, text).logits[0, tokenizer(text).input_ids.index(tokenizer.mask_token_id)].topk(5)
    words = [tokenizer.decode([token]).strip() for token in logits.indices]
    return {"head": "masked", "words": words, "values": logits.values.softmax(-1)}


def generated(name: str) -> list[str]:
    model, tokenizer = load(transformers.AutoModelForSeq2SeqLM, name)
    ids = [model.generate(**tokenizer(text, return_tensors="pt"), max_new_tokens=64)[0] for text in PROMPTS]
    return [tokenizer.decode(output, skip_special_tokens=True) for output in ids]


def adapter(name: str) -> dict[str, Any]:
    folder = Path("models") / name.removeprefix("built-in/")
    config = peft.PeftConfig.from_pretrained(str(folder))
    labels = json.loads((folder / "heads.json").read_text())["labels"]
    kind = transformers.AutoModelForSequenceClassification
    base, tokenizer = load(kind, config.base_model_name_or_path, num_labels=len(labels))
    model = peft.PeftModel.from_pretrained(base, str(folder)).eval()
    logits = torch.cat([outputs(model, tokenizer, text).logits for text in TEXTS])
    return {"head": "sequence", "values": logits.sigmoid()}


def small_deberta() -> Path:
    """A random one, set up as microsoft/deberta-xlarge-mnli is, whose texts outrun its table of distances."""
    folder = RECORDED / "deberta"
    torch.manual_seed(1)
    pieces = [prefix + letter for letter in string.ascii_lowercase for prefix in ("", "##")]
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *pieces]
    sizes = {"hidden_size": 16, "intermediate_size": 24, "num_hidden_layers": 2, "num_attention_heads": 2}
    distances = {"relative_attention": True, "pos_att_type": ["c2p", "p2c"], "max_relative_positions": 12}
    config = {**sizes, **distances, "vocab_size": len(vocabulary), "position_biased_input": False}
    model = transformers.DebertaModel(transformers.DebertaConfig.from_dict(config))
    for weight in model.parameters():
        weight += 0.3 * torch.randn_like(weight)
    model.save_pretrained(folder)
    (folder / "vocab.txt").write_text("\n".join(vocabulary) + "\n")
    (folder / "tokenizer_config.json").write_text('{"tokenizer_class": "BertTokenizer"}\n')
    return folder


def small_deberta_v2(name: str, **options: Any) -> Path:
    """Random NLI classifiers, whose texts outrun their buckets of distances. They have the first one's tokenizer."""
    folder, first = RECORDED / name, RECORDED / "deberta"
    torch.manual_seed(1)
    sizes = {"hidden_size": 16, "intermediate_size": 24, "num_hidden_layers": 2, "num_attention_heads": 2}
    distances = {"relative_attention": True, "pos_att_type": ["p2c", "c2p"], "position_buckets": 16}
    rest = {"vocab_size": 57, "position_biased_input": False, "max_position_embeddings": 128, "pooler_hidden_size": 16}
    labels = {"id2label": dict(enumerate(["entailment", "neutral", "contradiction"]))}
    config = transformers.DebertaV2Config.from_dict({**sizes, **distances, **rest, **labels, **options})
    model = transformers.DebertaV2ForSequenceClassification(config)
    for weight in model.parameters():
        weight += 0.3 * torch.randn_like(weight)
    model.save_pretrained(folder)
    for file in ["vocab.txt", "tokenizer_config.json"]:
        shutil.copy(first / file, folder)
    return folder


def main() -> None:
    torch.set_grad_enabled(False)
    distilbert, minilm = "distilbert/distilbert-base-uncased-finetuned-sst-2-english", "paraphrase-multilingual-MiniLM"
    encoders = {
        "unitary/toxic-bert": sequence,
        "cross-encoder/stsb-roberta-base": lambda name: sequence(name, pairs=True),
        "MoritzLaurer/mDeBERTa-v3-base-mnli-xnli": lambda name: sequence(name, pairs=True, sigmoid=False),
        distilbert: lambda name: sequence(name, sigmoid=False),
        "dslim/bert-base-NER": tokens,
        f"sentence-transformers/{minilm}-L12-v2": pooled,
        "FacebookAI/xlm-roberta-base": masked,
        "google-bert/bert-base-multilingual-cased": masked,
        "built-in/en-toxicity": adapter,
        "built-in/ru-toxicity": adapter,
    }
    record = {
        "texts": TEXTS,
        "pairs": PAIRS,
        "masked": MASKED,
        "prompts": PROMPTS,
        "deberta": pooled(small_deberta()),
        "deberta_v2": pooled(small_deberta_v2("deberta-v2", conv_kernel_size=3, max_relative_positions=40)),
        "deberta_v3": pooled(small_deberta_v2("deberta-v3", share_att_key=True, norm_rel_ebd="layer_norm")),
        "encoders": {name: run(name) for name, run in encoders.items()},
        "generated": generated("google/flan-t5-small"),
    }
    text = json.dumps(
        record, ensure_ascii=False, default=lambda tensor: [round(x, 6) for x in tensor.flatten().tolist()]
    )
    (RECORDED / "results.json").write_text(text + "\n")


if __name__ == "__main__":
    main()
