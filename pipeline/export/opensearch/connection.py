"""Requests to a cluster, through opensearch-py: credentials, TLS, back-off and plain errors."""

import base64
import os
import random
import ssl
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any
from urllib.parse import quote, urlsplit

from pipeline import exact_json
from pipeline.errors import InputError, TarazuError, import_extra
from pipeline.export.folder import in_runs
from pipeline.export.opensearch.definition import Json

USER, PASSWORD = "TARAZU_ENGINE_USER", "TARAZU_ENGINE_PASSWORD"
API_KEY, CA_FILE = "TARAZU_ENGINE_API_KEY", "TARAZU_ENGINE_CA_FILE"

_BUSY = 429
_PAUSES = (0.25, 0.5, 1, 2, 4, 8, 16, 30, 30, 30)  # two minutes in all
_TIMEOUT_SECONDS = 120


class RefusedError(TarazuError):
    """The cluster answered, with an error."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class _ExactSerializer:
    mimetype = "application/json"
    loads = staticmethod(exact_json.loads)

    @staticmethod
    def dumps(body: Any) -> bytes:
        return body if isinstance(body, bytes) else exact_json.dumps(body)


class Connection:
    """Only 429 is retried, as it alone says that nothing was done.

    A delete that timed out may have happened, and its repeat would look like someone else's delete.
    """

    def __init__(self, url: str, environment: Mapping[str, str] = os.environ) -> None:
        self._library = import_extra("opensearchpy", "opensearch")
        self.url = _checked(url)
        headers, self._secrets = _credentials(environment)
        self._client = self._library.OpenSearch(
            self.url,
            headers=headers,
            ssl_context=_trust(environment) if self.url.startswith("https:") else None,
            serializer=_ExactSerializer(),
            timeout=_TIMEOUT_SECONDS,
            max_retries=0,
        )

    def __enter__(self) -> "Connection":
        return self

    def __exit__(self, *_: object) -> None:
        self._client.close()

    def ask(self, method: str, *path: str, body: Any = None, **params: str) -> Json:
        for _ in self._attempts():
            try:
                return self._once(method, path, body, params)
            except RefusedError as error:
                if error.status != _BUSY:
                    raise
                last = error
        raise last

    def bulk(self, index: str, items: Sequence[bytes], **params: str) -> list[Json]:
        """The result of each item. A 200 reply may hold rejections, which the caller must read."""
        return [result for run in in_runs(items) for result in self._bulk(index, run, params)]

    def reason(self, error: Any) -> str:
        """The cluster's words for an error, without any credential that it may have echoed."""
        if isinstance(error, dict):
            cause = error.get("caused_by") or {}
            parts = (error.get("type"), error.get("reason"), cause.get("reason"))
            error = ": ".join(str(part) for part in parts if part)
        text = str(error)
        for secret in self._secrets:
            text = text.replace(secret, "***")
        return " ".join(text.split())[:400].rstrip(".")

    def _bulk(self, index: str, items: list[bytes], params: dict[str, str]) -> list[Json]:
        results: dict[int, Json] = {}
        waiting = list(range(len(items)))
        for _ in self._attempts():
            body = b"".join(items[at] for at in waiting)
            answers = self.ask("POST", index, "_bulk", body=body, **params).get("items", [])
            if len(answers) != len(waiting):
                raise TarazuError(f"{self.url} answered {len(answers)} of {len(waiting)} items.")
            for at, answer in zip(waiting, answers, strict=True):
                [results[at]] = answer.values()
            if not (waiting := [at for at in waiting if results[at]["status"] == _BUSY]):
                return [results[at] for at in range(len(items))]
        raise self._refusal("a bulk request", _BUSY, results[waiting[0]].get("error"))

    def _attempts(self) -> Iterator[None]:
        yield
        for pause in _PAUSES:
            time.sleep(pause * random.uniform(0.75, 1.25))
            yield

    def _once(self, method: str, path: Sequence[str], body: Any, params: dict[str, str]) -> Json:
        target = "/" + "/".join(quote(part, safe="") for part in path)
        headers = {"content-type": "application/x-ndjson"} if isinstance(body, bytes) else None
        try:
            reply = self._client.transport.perform_request(
                method, target, params=dict(params), body=body, headers=headers
            )
        except self._library.SSLError as error:
            raise TarazuError(
                f"TLS with {self.url} failed: {self.reason(error.error)}. If its certificate is "
                f"from your own authority, name that one's file in {CA_FILE}."
            ) from None
        except self._library.ConnectionError as error:
            raise TarazuError(
                f"No answer from {self.url}: {self.reason(error.error)}. Once it answers, run the "
                "same command again."
            ) from None
        except self._library.TransportError as error:
            about = error.info.get("error") if isinstance(error.info, dict) else None
            request = f"{method} {target}"
            raise self._refusal(request, error.status_code, about or error.error) from None
        except (self._library.SerializationError, ValueError):
            reply = None
        if not isinstance(reply, dict):
            raise TarazuError(f"{self.url} did not answer in JSON. Is it the engine's address?")
        return reply

    def _refusal(self, request: str, status: int, error: Any) -> RefusedError:
        advice = {
            401: f" Set {USER} and {PASSWORD}, or {API_KEY}.",
            403: " Check the user's permissions, and the index's blocks.",
            _BUSY: " It stayed busy through every retry. Run the same command again later.",
        }
        message = f"{self.url} refused {request} with {status}: {self.reason(error)}."
        return RefusedError(message + advice.get(status, ""), status)


def _checked(url: str) -> str:
    """No message here repeats the URL, which may hold a password."""
    if "@" in url:
        raise InputError(
            f"--url must not hold credentials, which `ps` would show. Set {USER} and {PASSWORD}."
        )
    try:
        parts = urlsplit(url)
        sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        sound = False
    if not sound or parts.query or parts.fragment:
        raise InputError("--url must look like https://HOST:9200, with no query.")
    return parts.geturl().rstrip("/")


def _credentials(environment: Mapping[str, str]) -> tuple[dict[str, str], list[str]]:
    """The header, and the strings that no message may show."""
    user, password, key = (environment.get(name, "") for name in (USER, PASSWORD, API_KEY))
    if bool(user) != bool(password) or (user and key):
        raise InputError(f"Set both {USER} and {PASSWORD}, or else only {API_KEY}.")
    if key := key.strip():
        if not (key.isascii() and key.isprintable()):
            raise InputError(f"{API_KEY} must be the encoded key, on one line.")
        return {"authorization": f"ApiKey {key}"}, [key]
    if user:
        token = base64.b64encode(os.fsencode(f"{user}:{password}")).decode()
        return {"authorization": f"Basic {token}"}, [token, password]
    return {}, []


def _trust(environment: Mapping[str, str]) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=environment.get(CA_FILE) or None)
    except OSError as error:
        raise InputError(f"{CA_FILE} must name a file of PEM certificates: {error}.") from None
