"""Where settings come from. Flags beat the config file, which beats the folder's last build."""

import argparse
import configparser
import os
from collections.abc import Mapping
from pathlib import Path

from tarazu.pipeline.inputs.lines import read_text
from tarazu.pipeline.messages.errors import InputError
from tarazu.pipeline.settings import Settings
from tarazu.pipeline.settings.section import spell
from tarazu.tasks.arguments import FLAGS
from tarazu.tasks.store.builds import Build, DamagedBuildError
from tarazu.tasks.store.folder import Store

_STICKY = ("placement.shards", "placement.strategy", "analysis.language")
_PATHS = ("build.docs", "build.log", "build.out")


def settings_from(args: argparse.Namespace) -> Settings:
    """The settings that the config file and the flags give."""
    return Settings().updated(given_settings(args))


def given_settings(args: argparse.Namespace) -> dict[str, str]:
    given = read_config(config_path(args.config))
    for pair in args.set:
        name, equals, value = pair.partition("=")
        if not equals:
            raise InputError(f"--set takes section.key=value, not {pair!r}.")
        given[name.strip()] = value
    return given | flag_settings(vars(args))


def flag_settings(values: Mapping[str, str | None]) -> dict[str, str]:
    given = {name: values.get(flag) for flag, (name, _) in FLAGS.items()}
    return {name: value for name, value in given.items() if value is not None}


def build_settings(given: Mapping[str, str]) -> Settings:
    """Settings for a build: what is not given of shards, strategy and language stays as it was."""
    settings = Settings().updated(given)
    try:
        last = store_of(settings).current()
    except DamagedBuildError:
        if not settings.placement.fresh:
            raise
        last = _newest_readable(store_of(settings))
    kept = [name for name in _STICKY if last and not given.get(name, "").strip()]
    placed = last.facts("placement") if last else {}
    if placed.get("start") == "cluster" and placed["start_shards"] == placed["shards"]:
        # The count was the cluster's own, and follows the cluster: see `Placement.shards`.
        kept = [name for name in kept if name != "placement.shards"]
    return settings.updated({name: spell(last.setting(name)) for name in kept if last})


def store_of(settings: Settings) -> Store:
    if not settings.build.out:
        raise InputError("Give --out, or set `out` under [build] in luigi.cfg.")
    return Store(settings.build.out)


def config_path(given: str | None) -> Path | None:
    if named := given or os.environ.get("LUIGI_CONFIG_PATH"):
        return Path(named).expanduser()
    return Path("luigi.cfg") if Path("luigi.cfg").is_file() else None


def read_config(path: Path | None) -> dict[str, str]:
    """Our sections of a config file. Its relative paths start at the file's own folder."""
    if path is None:
        return {}

    parser = configparser.ConfigParser(
        interpolation=None, inline_comment_prefixes=("#",), default_section=""
    )
    try:
        parser.read_string(read_text(path), str(path))
    except configparser.Error as error:
        raise InputError(
            f"{path} is not a valid config file: {' '.join(str(error).split())}"
        ) from None
    ours = {section.section for section in Settings().sections()}
    paths = {*_PATHS, *(name for name, key, _ in Settings().declared() if key.metadata["file"])}
    given = {}
    for section in parser.sections():
        for key, text in parser.items(section) if section.lower() in ours else []:
            name, value = f"{section.lower()}.{key}", _unquoted(text)
            is_path = name in paths and value
            given[name] = str(path.parent / Path(value).expanduser()) if is_path else value
    return given


def _unquoted(text: str) -> str:
    quoted = len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" and text.count(text[0]) == 2
    return text[1:-1] if quoted else text


def _newest_readable(store: Store) -> Build | None:
    for path in reversed(store.build_paths().values()):
        try:
            return Build.open(path)
        except DamagedBuildError:
            continue
    return None
