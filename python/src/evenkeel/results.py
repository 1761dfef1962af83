"""What the routes answer. A server's /docs describes every field."""

from typing import Any, Literal, NotRequired, TypedDict, TypeVar

Json = dict[str, Any]
T = TypeVar("T")


class Results(list[T]):
    """One result for each input, in order. `responses` has the other fields of each batch's response."""

    def __init__(self) -> None:
        super().__init__()
        self.responses: list[Json] = []

    @property
    def signature(self) -> str:
        """The models and settings behind the results. Batches that used different models give a line each."""
        return "\n".join(dict.fromkeys(response["signature"] for response in self.responses))


class Span(TypedDict):
    start: int
    end: int
    text: str


class ToxicSpan(Span):
    score: float


class Toxicity(TypedDict):
    language: str
    toxicity: float
    toxic: bool
    labels: dict[str, float]
    flags: list[str]
    spans: NotRequired[list[ToxicSpan]]


class Edit(TypedDict):
    start: int
    end: int
    original: str
    replacement: str


class Detox(TypedDict):
    status: Literal["clean", "flagged", "rewritten", "blocked"]
    text: str | None
    language: str
    labels: dict[str, float]
    flags: list[str]
    toxicity_before: float | None
    toxicity_after: float | None
    edits: list[Edit]
    method: NotRequired[str]
    confidence: NotRequired[float]
    attempt: NotRequired[str]
    reason: NotRequired[str]
    detail: NotRequired[str]
    candidates: NotRequired[list[Json]]


class Fluency(TypedDict):
    language: str
    fluency: float


class Reason(TypedDict):
    kind: Literal["contradicted", "added", "omitted", "value"]
    source: NotRequired[Span]
    rewrite: NotRequired[Span]


class Verdict(TypedDict):
    kept: bool
    confidence: float
    reasons: list[Reason]


class Similarity(TypedDict):
    scores: dict[str, float]
    verdict: NotRequired[Verdict]
    merged: NotRequired[dict[str, float]]
    entities: NotRequired[Json]
    bertscore: NotRequired[dict[str, float]]


class Reranked(TypedDict):
    lists: list[list[str | int]]
    warnings: list[str]
