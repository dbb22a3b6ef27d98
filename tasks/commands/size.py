"""`tarazu size`: answer one of the queueing, revisit or capacity models."""

import argparse
import sys
from collections.abc import Mapping
from pathlib import Path

from pipeline.errors import InputError
from pipeline.sizing.scenario import MODELS, SERVICES, WITH_SERVICE, Input, checked_inputs, flag

_QUESTIONS = {
    "queue": "how idle the indexer is, and how many pages are lost, at a given arrival rate",
    "optimum": "the best load and the best fixed number of robots",
    "control": "when to start and stop robots, and what that gains over a fixed fleet",
    "page": "the freshness and age of one page",
    "revisit": "how to share a budget of fetches among pages",
    "capacity": "storage and request rates",
}
_SERVICE_INPUTS = {key: about for inputs in SERVICES.values() for key, about in inputs.items()}


def configure(parser: argparse.ArgumentParser) -> None:
    models = parser.add_subparsers(dest="model", required=True, metavar="MODEL")
    for name, question in _QUESTIONS.items():
        model = models.add_parser(name, help=question, description=question, allow_abbrev=False)
        model.add_argument(
            "--scenario", type=Path, metavar="FILE", help="inputs as JSON; flags override them"
        )
        model.add_argument("--json", action="store_true", help="answer in JSON")
        _add_inputs(model, MODELS[name])
        if name in WITH_SERVICE:
            kinds = [*SERVICES, "constant"]
            model.add_argument("--service", choices=kinds, help="default: exponential")
            _add_inputs(model, _SERVICE_INPUTS)
            model.add_argument(
                "--timings", type=Path, metavar="FILE", help="measured times, as a crawl records"
            )


def execute(args: argparse.Namespace) -> None:
    given = _from_scenario(args.scenario, args.model) if args.scenario else {}
    if args.model in WITH_SERVICE:
        given |= _from_timings(args.timings, args.model) if args.timings else {}
        given["service"] = _with_service_flags(given.get("service"), args)
    inputs = checked_inputs(args.model, given | _from_flags(args, MODELS[args.model]))

    from pipeline.sizing.answers import answer
    from pipeline.sizing.wording import as_json, as_text

    result = answer(args.model, inputs)
    print(as_json(result) if args.json else as_text(args.model, result))


def _add_inputs(parser: argparse.ArgumentParser, inputs: Mapping[str, Input]) -> None:
    for key, about in inputs.items():
        parser.add_argument(
            flag(key),
            *["-K"] * (key == "K"),
            nargs="+" if about.many else None,
            metavar="N" if about.whole else "X",
            help=about.help + ("" if about.default is None else f" (default: {about.default:g})"),
        )


def _from_flags(args: argparse.Namespace, inputs: Mapping[str, Input]) -> dict[str, object]:
    given = {key: value for key in inputs if (value := getattr(args, key)) is not None}
    return {
        key: " ".join(value).replace(",", " ").split() if inputs[key].many else value
        for key, value in given.items()
    }


def _with_service_flags(service: object, args: argparse.Namespace) -> object:
    flags = _from_flags(args, _SERVICE_INPUTS)
    earlier = service if isinstance(service, dict) else {}
    if args.service:
        # Of another kind of service, keep only what this kind takes too.
        takes = SERVICES.get(args.service, SERVICES["deterministic"])
        return (
            {key: earlier[key] for key in takes if key in earlier} | flags | {"type": args.service}
        )
    return earlier | flags if flags else service


def _from_scenario(path: Path, model: str) -> dict[str, object]:
    from pipeline.sizing.files import read_scenarios

    scenarios = read_scenarios(path)
    if len(scenarios) != 1:
        raise InputError(f"{path} holds {len(scenarios)} scenarios; `tarazu size` answers one.")
    if scenarios[0].model not in (None, model):
        raise InputError(f"{path} is a scenario for the model {scenarios[0].model}, not {model}.")
    return scenarios[0].inputs


def _from_timings(path: Path, model: str) -> dict[str, object]:
    from pipeline.sizing.files import read_timings

    timings = read_timings(path)
    if dropped := timings.rejected.to_pylist():
        first = f"the first is row {dropped[0]['row']}: {dropped[0]['reason']}"
        print(f"{path}: left out {len(dropped):,} of the rows; {first}.", file=sys.stderr)
    given: dict[str, object] = {"service": {"type": "empirical", "samples": timings.parse.tolist()}}
    if model == "optimum" and len(timings.fetch):
        given["robot_rate"] = float(1 / timings.fetch.mean())
    return given
