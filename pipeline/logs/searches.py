"""Which single rows are not a person's search, and whose search a row is."""

import re
from functools import lru_cache
from pathlib import Path

from tarazu.pipeline.inputs import limits
from tarazu.pipeline.inputs.encoding import undecoded
from tarazu.pipeline.inputs.lines import bad_bytes
from tarazu.pipeline.inputs.records import Drop, Record
from tarazu.pipeline.settings.inputs import LogSettings

_ENGINE_SYNTAX = re.compile(r"\*:\*|^\s*\{!|^\s*\*(\.\*)?\s*$|:[\[{]\S+ TO \S+[\]}]|^\s*\{\s*\"")
_NOBODY = {"", "-", "0", "null", "none", "nan", "na", "n/a", "\\n", "undefined", "unknown"}
_NOBODY |= {"anonymous", "guest"}


def _robots() -> re.Pattern[str]:
    lines = Path(__file__).with_name("robot-agents.txt").read_text(encoding="utf-8").splitlines()
    return re.compile("|".join(line for line in lines if not line.startswith("#")), re.IGNORECASE)


_ROBOT = _robots()


def not_a_search(record: Record, settings: LogSettings) -> Drop | None:
    row, fields = record
    query, status = fields.get("query", ""), fields.get("status", "")
    if len(query) > limits.QUERY:
        return Drop(row, f"the query is longer than {limits.QUERY:,} characters")
    if undecoded(query):
        return bad_bytes(row)
    if "action" in fields and "query_id" in fields:
        reason = "a click or another event, not a search"
    elif settings.drop_robots and _is_robot(fields.get("agent", "")[:500]):
        reason = "a known robot's user agent"
    elif query.strip() in ("", "\\N"):  # a database dump's null
        reason = "the query is empty"
    elif _ENGINE_SYNTAX.search(query):
        reason = "engine syntax"
    elif len(status) == 3 and "400" <= status < "499":  # at 499 the searcher gave up waiting
        reason = "the server refused the request"
    elif status in ("301", "307", "308"):
        reason = "redirected, and so logged again"
    else:
        return None
    return Drop(row, reason, unreadable=False)


def client_of(fields: dict[str, str]) -> tuple[str, bool]:
    """The user's id, else the address, else nothing; and whether it is an address."""
    for role in ("user", "forwarded", "address"):
        name = fields.get(role, "").strip()
        name = name if role == "user" else name.partition(",")[0].strip()
        if name.lower() not in _NOBODY:
            return name, role != "user"
    return "", False


@lru_cache(maxsize=1 << 14)
def _is_robot(agent: str) -> bool:
    return bool(_ROBOT.search(agent))
