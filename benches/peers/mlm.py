"""The `mlm` method in PyTorch, at its best: length-sorted batches, and the masked head only on the masked rows.

It is given each message's toxic words, which evenkeel reads off the classifier's pass, so it runs no word head.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from transformers import AutoModel, AutoModelForMaskedLM, AutoModelForSequenceClassification, AutoTokenizer

CLASSIFIER = "unitary/toxic-bert"
MASKED = "FacebookAI/xlm-roberta-base"
EMBEDDER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
BATCH = 32
CANDIDATES = 10

Span = tuple[int, int]


class Detoxifier:
    def __init__(self, dtype: torch.dtype) -> None:
        self.tokenizers = {name: AutoTokenizer.from_pretrained(name) for name in (CLASSIFIER, MASKED, EMBEDDER)}
        self.classifier = AutoModelForSequenceClassification.from_pretrained(CLASSIFIER, dtype=dtype)
        self.masked = AutoModelForMaskedLM.from_pretrained(MASKED, dtype=dtype)
        self.embedder = AutoModel.from_pretrained(EMBEDDER, dtype=dtype)
        pieces = self.tokenizers[MASKED].get_vocab().items()
        words = {index: piece[1:] for piece, index in pieces if piece[0] == "▁" and piece[1:].isascii()}
        self.words = {index: word for index, word in words.items() if word.isalpha()}
        self.word_ids = torch.tensor(list(self.words))

    def batched(self, model: str, texts: Sequence[str], work: Callable[[Any], torch.Tensor]) -> list[torch.Tensor]:
        order = sorted(range(len(texts)), key=lambda index: len(texts[index]))
        rows: dict[int, torch.Tensor] = {}
        for start in range(0, len(order), BATCH):
            chosen = order[start : start + BATCH]
            inputs = self.tokenizers[model]([texts[index] for index in chosen], padding=True, return_tensors="pt")
            rows |= zip(chosen, work(inputs), strict=True)
        return [rows[index] for index in range(len(texts))]

    def toxic(self, texts: Sequence[str]) -> list[bool]:
        return [
            bool(logit > 0) for logit in self.batched(CLASSIFIER, texts, lambda x: self.classifier(**x).logits[:, 0])
        ]

    def fill(self, inputs: Any) -> torch.Tensor:
        states = self.masked.roberta(**inputs).last_hidden_state
        logits = self.masked.lm_head(states[inputs["input_ids"] == self.tokenizers[MASKED].mask_token_id])
        return self.word_ids[logits[:, self.word_ids].topk(CANDIDATES).indices]

    def embed(self, inputs: Any) -> torch.Tensor:
        states = self.embedder(**inputs).last_hidden_state * inputs["attention_mask"][..., None]
        return torch.nn.functional.normalize(states.sum(1), dim=-1)

    @torch.inference_mode()
    def rewrite(self, texts: Sequence[str], spans: Sequence[list[Span]]) -> list[str | None]:
        blanks = [(row, span) for row, toxic in enumerate(self.toxic(texts)) if toxic for span in spans[row]]
        masks = [f"{texts[row][:start]}<mask>{texts[row][end:]}" for row, (start, end) in blanks]
        fillers = [[self.words[int(index)] for index in best] for best in self.batched(MASKED, masks, self.fill)]
        originals = [texts[row][start:end] for row, (start, end) in blanks]

        words = list({*originals, *(word for candidates in fillers for word in candidates)})
        vectors = dict(zip(words, self.batched(EMBEDDER, words, self.embed), strict=True))
        toxic = dict(zip(words, self.toxic(words), strict=True))
        edited = list(texts)
        for (row, (start, end)), original, candidates in reversed(list(zip(blanks, originals, fillers, strict=True))):
            closeness = {word: float(vectors[word] @ vectors[original]) for word in candidates if not toxic[word]}
            edited[row] = (
                edited[row][:start] + max(closeness, key=closeness.__getitem__, default="") + edited[row][end:]
            )
        return [None if still else text for text, still in zip(edited, self.toxic(edited), strict=True)]
