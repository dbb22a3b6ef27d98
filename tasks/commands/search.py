"""`tarazu search`."""

import argparse
import json

from tarazu.pipeline.messages.plurals import counted
from tarazu.pipeline.messages.terminal import printable
from tarazu.pipeline.search.limits import check_request
from tarazu.tasks.options import settings_from, store_of
from tarazu.tasks.progress import say
from tarazu.tasks.store.indexes import open_searcher


def execute(args: argparse.Namespace) -> None:
    text = " ".join(args.query)
    check_request(text, args.page, args.size)  # before the seconds that hazm takes to load
    searcher = open_searcher(store_of(settings_from(args)).require_current())
    answer = searcher.search(text, args.page, args.size, args.mode)
    if answer.corrected:
        say(f"Corrected to: {answer.corrected}")
    if args.json:
        # JSON escapes only some of the codes that a terminal obeys.
        lines = json.dumps(answer.as_json(), indent=1, ensure_ascii=False).split("\n")
        print("\n".join("".join(map(_json_character, line)) for line in lines))
        return
    print(counted(answer.total, "result"))
    for rank, page in enumerate(answer.results, (args.page - 1) * args.size + 1):
        print(f"\n{rank}. {printable(page.title or page.doc_id)}")
        for line in filter(None, [page.link or page.doc_id, page.snippet]):
            print(f"   {printable(line)}")


def _json_character(character: str) -> str:
    return character if printable(character) == character else f"\\u{ord(character):04x}"
