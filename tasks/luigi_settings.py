"""The little that Tarazu sets or reads of Luigi's own configuration."""

import configparser
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import luigi
from luigi.configuration import LuigiTomlParser

from tarazu.tasks.config_files import read_sections

# Luigi exits 0 on every failure unless it is told otherwise.
RETURN_CODES = {
    "task_failed": 1,
    "missing_data": 2,
    "scheduling_error": 2,
    "already_running": 3,
    "not_run": 4,
    "unhandled_exception": 4,
}
_SECTIONS = {"email", "smtp", "sendgrid", "worker"}


def set_return_codes() -> None:
    """Luigi reads them once it has imported `--module`, and before it makes any task."""
    config = luigi.configuration.get_config()
    for name, code in RETURN_CODES.items():
        if not config.has_option("retcode", name):
            config.set("retcode", name, str(code))


@contextmanager
def luigi_reading(path: Path | None) -> Iterator[None]:
    """Within the block, Luigi's mail and workers follow a config file that it has not read."""
    config, values = (
        luigi.configuration.get_config(),
        read_sections(path, _SECTIONS) if path else {},
    )
    is_toml = isinstance(config, LuigiTomlParser)
    before = {}
    for name, text in values.items():
        section, key = name.split(".", 1)
        if config.has_option(section, key):
            raw = (
                config.get(section, key)
                if is_toml
                else configparser.RawConfigParser.get(config, section, key, raw=True)
            )
            before[name] = raw
        config.set(section, key, text if is_toml else text.replace("%", "%%"))
    try:
        yield
    finally:
        for name in values:
            section, key = name.split(".", 1)
            if name in before:
                config.set(section, key, before[name])
            elif is_toml:
                del config[section][key]
            else:
                config.remove_option(section, key)


def mail_failure(task: str, reason: str) -> None:
    """As a worker does, also for a failure that came before any task ran."""
    if luigi.worker.worker().send_failure_email:
        luigi.notifications.send_error_email(f"Luigi: {task} FAILED", reason)
