"""The Python libraries behind each similarity metric. Each takes pairs of a source and a rewrite."""

from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any

from peers.classify import THREADS, Classifier

Pairs = list[tuple[str, str]]
Scorer = Callable[[Pairs], Any]

BERTSCORE_MODEL = "google-bert/bert-base-multilingual-cased"
EMBEDDING_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
# The English adapter is merged into this model, so the two cost the same.
CROSS_ENCODER = "cross-encoder/stsb-roberta-base"
BACK_ENDS = ["torch-f32", "torch-bf16", "ort-f32", "ort-int8", "openvino-bf16"]
BATCH_SIZE = 32


def sacrebleu(metric: str, pairs: Pairs) -> list[float]:
    from sacrebleu.metrics import BLEU, CHRF

    scorer = {"bleu": BLEU(effective_order=True), "chrf": CHRF(), "chrf_pp": CHRF(word_order=2)}[metric]
    return [scorer.sentence_score(rewrite, [source]).score / 100 for source, rewrite in pairs]


def rouge(metrics: list[str], pairs: Pairs) -> list[Any]:
    from rouge_score.rouge_scorer import RougeScorer

    scorer = RougeScorer(metrics, use_stemmer=True)
    return [scorer.score(source, rewrite) for source, rewrite in pairs]


def bertscore() -> Scorer:
    from bert_score import BERTScorer

    scorer = BERTScorer(model_type=BERTSCORE_MODEL, num_layers=9, nthreads=0)
    return lambda pairs: scorer.score([rewrite for _, rewrite in pairs], [source for source, _ in pairs])


class Embedder(Classifier):
    """An encoder whose mean token stands where a classifier's logits do."""

    def torch_model(self) -> Any:
        import torch
        from transformers import AutoModel

        class Pooled(torch.nn.Module):
            def __init__(self, encoder: Any) -> None:
                super().__init__()
                self.encoder = encoder

            def forward(self, input_ids: Any, attention_mask: Any) -> Any:
                states = self.encoder(input_ids=input_ids, attention_mask=attention_mask).last_hidden_state
                mask = attention_mask.unsqueeze(-1)
                return SimpleNamespace(logits=(states * mask).sum(1) / mask.sum(1))

        return Pooled(AutoModel.from_pretrained(self.name)).eval().requires_grad_(False)


def sentence_transformers(metric: str, back_end: str) -> Scorer:
    """On PyTorch, the library itself. Its other two back ends are run directly, which spares them its overhead."""

    def inputs(pairs: Pairs) -> Any:
        return [text for pair in pairs for text in pair] if metric == "embedding" else pairs

    run: Callable[..., Any]
    if back_end.startswith("torch"):
        import torch
        from sentence_transformers import CrossEncoder, SentenceTransformer

        torch.set_num_threads(THREADS)
        options = {"model_kwargs": {"dtype": torch.bfloat16 if back_end == "torch-bf16" else torch.float32}}
        if metric == "embedding":
            run = SentenceTransformer(EMBEDDING_MODEL, **options).encode
        else:
            run = CrossEncoder(CROSS_ENCODER, **options).predict
    else:
        model = Embedder(EMBEDDING_MODEL) if metric == "embedding" else Classifier(CROSS_ENCODER)
        run = partial(model.classify, model.open(back_end, []))
    return lambda pairs: run(inputs(pairs), batch_size=BATCH_SIZE)
