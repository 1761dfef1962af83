"""A method for each route. Other keyword arguments go to the server as they are, which checks them."""

import json
import uuid
from collections.abc import Iterable
from typing import Any
from urllib.parse import quote

from evenkeel.connection import Connection
from evenkeel.inputs import Rows, Upload, body_of, pairs_of, plain, texts_of
from evenkeel.results import Detox, Fluency, Json, Reranked, Results, Similarity, Toxicity


class Client(Connection):
    """A client of the server at `url`. Threads may share it."""

    def toxicity(self, texts: Rows, *, column: str | None = None, **options: Any) -> Results[Toxicity]:
        """Scores each text. Of a DataFrame it reads `column`, or the only column, or `text`."""
        return self._batches("/v1/toxicity", {"texts": texts_of(texts, column)}, options)

    def detox(self, texts: Rows, *, column: str | None = None, **options: Any) -> Results[Detox]:
        """Passes, rewrites or blocks each text."""
        return self._batches("/v1/detox", {"texts": texts_of(texts, column)}, options)

    def fluency(self, texts: Rows, *, column: str | None = None, **options: Any) -> Results[Fluency]:
        """Scores how natural each text is."""
        return self._batches("/v1/fluency", {"texts": texts_of(texts, column)}, options)

    def similarity(self, pairs: Rows, **options: Any) -> Results[Similarity]:
        """Scores each pair: a tuple, dict or row of `source`, `rewrite` and perhaps `references`."""
        rows = pairs_of(pairs, ["source", "rewrite"], ["references"])
        if not options.get("idf"):
            return self._batches("/v1/similarity", {"pairs": rows}, options)
        # The weights come from all the pairs of a request, so cutting would change the scores.
        response = self.request("POST", "/v1/similarity", {"pairs": rows, **options})
        results: Results[Similarity] = Results()
        results.extend(response.pop("results"))
        results.responses.append(response)
        return results

    def evaluate_toxicity(self, texts: Rows, toxic: Iterable[Any], **options: Any) -> Json:
        """Measures the classifier against your labels, each 0 or 1."""
        labels = [int(label) if label in (0, 1) else label for label in plain(toxic)]
        return self.request("POST", "/v1/evaluations/toxicity", {"texts": texts_of(texts), "toxic": labels, **options})

    def evaluate_detox(self, inputs: Rows, outputs: Rows, **options: Any) -> Json:
        """Scores a detoxifier's outputs."""
        body = {"inputs": texts_of(inputs), "outputs": texts_of(outputs), **options}
        return self.request("POST", "/v1/evaluations/detox", body)

    def evaluate_metrics(self, pairs: Rows, metrics: Iterable[str], **options: Any) -> Json:
        """Compares metrics with people's scores. A pair has `source`, `rewrite` and `human`."""
        rows = pairs_of(pairs, ["source", "rewrite", "human"], ["scores", "votes", "overlap", "share", "system"])
        return self.request("POST", "/v1/evaluations/metrics", {"pairs": rows, "metrics": metrics, **options})

    def models(self) -> list[Json]:
        return self.request("GET", "/v1/models")["models"]

    def policies(self) -> list[Json]:
        return self.request("GET", "/v1/policies")["policies"]

    def health(self) -> Json:
        return self.request("GET", "/health")

    def ready(self) -> Json:
        """Waits until every enabled model is loaded."""
        return self.request("GET", "/ready")

    def catalogs(self) -> list[Json]:
        return self.request("GET", "/v1/catalogs")

    def catalog(self, name: str, **query: Any) -> Json:
        return self.request("GET", catalog_path(name), **query)

    def put_catalog(self, name: str, items: Upload, **query: Any) -> Json:
        """Creates or replaces a catalog, or with `from_` adds a version. `items` may also be a dict of counts."""
        return self._upload("PUT", catalog_path(name), items, query)

    def put_order(self, name: str, ids: Upload) -> Json:
        """Sets a catalog's item order, which Bias-CRS's logs need."""
        return self._upload("PUT", f"{catalog_path(name)}/order", ids, {})

    def delete_catalog(self, name: str, **query: Any) -> None:
        self.request("DELETE", catalog_path(name), **query)

    def popnudge(self, name: str, targets: Iterable[Any], k: int, **options: Any) -> Json:
        """Draws `k` less popular items of a catalog for each target of a training batch."""
        return self.request("POST", f"{catalog_path(name)}/popnudge", {"targets": targets, "k": k, **options})

    def rerank(
        self, name: str, lists: Iterable[Any], strength: float, histories: Iterable[Any] | None = None, **options: Any
    ) -> Reranked:
        """Reorders each list of a catalog's items, so that it has less popularity bias."""
        rows = {"lists": plain(lists)} | ({} if histories is None else {"histories": plain(histories)})
        results = self._batches(f"{catalog_path(name)}/rerank", rows, {"strength": strength, **options}, "lists")
        warnings = dict.fromkeys(warning for response in results.responses for warning in response["warnings"])
        return {"lists": list(results), "warnings": list(warnings)}

    def logs(self) -> list[Json]:
        return self.request("GET", "/v1/logs")

    def log(self, name: str) -> Json:
        return self.request("GET", log_path(name))

    def put_log(self, name: str, turns: Upload, catalog: str | None = None, **query: Any) -> Json:
        """Creates or replaces a log, from a file's path, its bytes, a DataFrame or a list of dicts."""
        return self._upload("PUT", log_path(name), turns, {"catalog": catalog, **query})

    def delete_log(self, name: str) -> None:
        self.request("DELETE", log_path(name))

    def put_retention(self, name: str, retention: str | None) -> Json:
        """Sets how long a log keeps its turns, such as `30d`. None is for ever."""
        return self.request("PUT", f"{log_path(name)}/retention", {"retention": retention})

    def turns(self, name: str, **query: Any) -> list[Json]:
        lines = self.request("GET", f"{log_path(name)}/turns", format="jsonl", **query)
        return [json.loads(line) for line in lines.split("\n") if line]

    def append_turns(self, name: str, turns: Upload, *, idempotency_key: str | None = None, **query: Any) -> Json:
        """Adds turns to a log, once however often the request is tried."""
        key = idempotency_key or str(uuid.uuid4())
        return self._upload("POST", f"{log_path(name)}/turns", turns, query, {"Idempotency-Key": key})

    def delete_turns(self, name: str, **query: Any) -> Json:
        """Deletes a log's turns by `before` or `user_id`."""
        if unset := [key for key, value in plain(query).items() if value is None]:
            raise ValueError(f"{unset[0]} is missing, and without it more would be deleted; give it or leave it out")
        return self.request("DELETE", f"{log_path(name)}/turns", **query)

    def bias(self, name: str, **query: Any) -> Json:
        """Reports a log's bias and accuracy."""
        return self.request("GET", f"{log_path(name)}/bias", **query)

    def bias_rows(self, name: str, **query: Any) -> list[Json]:
        """Breaks the report down, as in `by=["time", "model"]`."""
        return self.request("GET", f"{log_path(name)}/bias/rows", **query)

    def segments(self, name: str) -> dict[str, list[str]]:
        """A log's segments and their values, to select by as in `segment=["country:de", "plan:pro"]`."""
        return self.request("GET", f"{log_path(name)}/segments")

    def bias_compare(self, logs: str | Iterable[str], **query: Any) -> Json:
        """Compares two logs, or two `models` of one."""
        return self.request("GET", "/v1/bias/compare", logs=logs, **query)

    def bias_metrics(self) -> list[Json]:
        """Each metric's definition."""
        return self.request("GET", "/v1/bias/metrics")

    def tradeoff(self, name: str, **query: Any) -> Json:
        """Gives a log's bias and accuracy at each strength of re-ranking."""
        return self.request("GET", f"{log_path(name)}/tradeoff", **query)

    def _upload(self, method: str, path: str, data: Upload, query: Json, headers: dict[str, str] | None = None) -> Json:
        with body_of(data) as (body, media_type):
            return self._send(method, path, query, body, {"Content-Type": media_type, **(headers or {})})


def catalog_path(name: str) -> str:
    return f"/v1/catalogs/{quote(name, safe='')}"


def log_path(name: str) -> str:
    return f"/v1/logs/{quote(name, safe='')}"
