"""Write the sample documents and log: `python data/make_sample.py`. Everything is made up."""

import csv
import datetime
import gzip
import io
import json
import random
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path

HERE = Path(__file__).parent
PHRASES = tomllib.loads((HERE / "phrases.toml").read_text(encoding="utf-8"))
FIRST_DAY = datetime.datetime(2024, 3, 2)
PAGES, DAYS, QUERIES_A_DAY = 2400, 5, 2500
PERSIAN_DIGITS = str.maketrans("0123456789", "۰۱۲۳۴۵۶۷۸۹")
ARABIC_KEYBOARD = str.maketrans("یک", "يك")
BROWSER = "Mozilla/5.0 (X11; Linux x86_64; rv:123.0) Gecko/20100101 Firefox/123.0"

rng = random.Random(1402)


def popular(values: list[str]) -> str:
    """One of `values`, the earlier ones more often."""
    return rng.choices(values, [1 / rank for rank in range(1, len(values) + 1)])[0]


def draw_story() -> tuple[str, dict[str, str]]:
    topics = PHRASES["topics"]
    name = rng.choices(list(topics), [topic["pages"] for topic in topics.values()])[0]
    slots = {slot: rng.choice(values) for slot, values in PHRASES["slots"].items()}
    cities = PHRASES["slots"]["city"]
    slots["city"], slots["thing"] = popular(cities), popular(topics[name]["things"])
    return name, slots | {"other": rng.choice([city for city in cities if city != slots["city"]])}


def fill(template: str, slots: dict[str, str]) -> str:
    def value(slot: re.Match[str]) -> str:
        return slots.get(slot[1]) or str(rng.randint(3, 60)).translate(PERSIAN_DIGITS)

    return re.sub(r"\{(\w+)\}", value, template)


def documents() -> Iterator[dict[str, str]]:
    for number in range(1, PAGES + 1):
        name, slots = draw_story()
        topic = PHRASES["topics"][name]
        sentences = rng.sample(topic["sentences"], rng.randint(3, 7))
        sentences += rng.sample(PHRASES["closing"], rng.randint(1, 3))
        page = {
            "id": f"news-{number:04}",
            "url": f"https://news.example/{name}/{number}",
            "title": fill(rng.choice(topic["titles"]), slots),
            "text": " ".join(fill(sentence, slots) for sentence in sentences),
        }
        yield page
        copy = page | {"id": page["id"] + "-copy", "url": page["url"] + "/print"}
        if number % 120 == 0:
            yield copy | {"url": page["url"] + "?utm_source=feed"}
        elif number % 120 == 40:
            yield copy
        elif number % 120 == 80:
            yield copy | {"text": page["text"] + " پایان خبر."}


def query() -> str:
    name, slots = draw_story()
    text = fill(popular(PHRASES["topics"][name]["queries"]), slots)
    return text.translate(ARABIC_KEYBOARD) if rng.random() < 0.1 else text


def searches() -> Iterator[tuple[datetime.datetime, str, str, str]]:
    for day in range(DAYS):
        midnight = FIRST_DAY + datetime.timedelta(days=day)
        for _ in range(QUERIES_A_DAY):
            time = midnight + datetime.timedelta(seconds=int(rng.triangular(0, 86_399, 45_000)))
            yield time, query(), f"u{rng.randrange(4000)}", BROWSER
        for step in range(120):  # a scraper, a price watcher and a robot that says what it is
            time = midnight + datetime.timedelta(hours=3, seconds=step)
            yield time, query(), "u9001", BROWSER
            yield time + datetime.timedelta(seconds=5 * step), "قیمت طلا", "u9002", BROWSER
            yield time + datetime.timedelta(minutes=9 * step), query(), "", "ExampleBot/1.0"


def main() -> None:
    lines = "".join(json.dumps(page, ensure_ascii=False) + "\n" for page in documents())
    log = io.StringIO()
    writer = csv.writer(log, lineterminator="\n")
    writer.writerows([("time", "query", "user_id", "user_agent"), *sorted(searches())])
    for name, text in (("documents.jsonl.gz", lines), ("queries.csv.gz", log.getvalue())):
        (HERE / name).write_bytes(gzip.compress(text.encode(), mtime=0))


if __name__ == "__main__":
    main()
