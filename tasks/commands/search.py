"""`tarazu search`."""

import argparse
import json

from pipeline.plurals import counted
from pipeline.search.limits import USUAL_PAGE_SIZE, check_request
from pipeline.terminal import printable
from tasks.options import add_setting_options, settings_from, store_of
from tasks.progress import say
from tasks.stages.indexes import open_engine


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "query", nargs="+", metavar="QUERY", help='Words, "a phrase", this OR that, -excluded.'
    )
    add_setting_options(parser, "out")
    parser.add_argument("--page", type=int, default=1, metavar="N", help="Default: %(default)s.")
    parser.add_argument(
        "--size",
        type=int,
        default=USUAL_PAGE_SIZE,
        metavar="N",
        help="Results on a page. Default: %(default)s.",
    )
    parser.add_argument("--json", action="store_true", help="Print {total, results}.")


def execute(args: argparse.Namespace) -> None:
    text = " ".join(args.query)
    check_request(text, args.page, args.size)  # before the seconds that hazm takes to load
    engine = open_engine(store_of(settings_from(args)).require_current())
    answer = engine.search(text, args.page, args.size)
    if answer.corrected:
        say(f"Nothing matches {text}. Corrected to: {answer.corrected}")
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
