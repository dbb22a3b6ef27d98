"""Finding the column that plays each role, by its usual names or by a setting."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from tarazu.pipeline.messages.errors import InputError

_LETTERS = str.maketrans("يكى", "یکی")
_NOT_NAME = re.compile(r"[\W_]+")
_SHOWN = 30

Layout = dict[str, list[int]]


def plain_name(name: str) -> str:
    """A name without its letter case, spaces and punctuation."""
    name = name.removesuffix(".$date")  # as MongoDB exports a time
    return _NOT_NAME.sub("", name.casefold().translate(_LETTERS)).removesuffix("utc")


@dataclass(frozen=True)
class Columns:
    """The roles that a reader wants. A table must have one of the `essential` roles."""

    section: str
    usual: Mapping[str, Sequence[str]]  # best name first
    named: Mapping[str, Sequence[str]]  # by the user's settings
    essential: Sequence[str]
    text_fields: Sequence[str] = ()  # where a search hit has its text, whatever the names

    def find(self, header: Sequence[str]) -> Layout:
        """The positions in `header` of each role that it has."""
        plain = [plain_name(name) for name in header]
        layout = {}
        for role, names in self.named.items():
            exact = [header.index(name) for name in names if name in header]
            loose = [plain.index(plain_name(name)) for name in names if plain_name(name) in plain]
            if loose:
                layout[role] = exact if len(exact) == len(loose) else loose
        taken = {position for positions in layout.values() for position in positions}
        for role, names in self.usual.items():
            if not self.named.get(role):
                found = (plain.index(name) for name in map(plain_name, names) if name in plain)
                if free := [position for position in found if position not in taken]:
                    layout[role] = free[:1]
        return layout

    def suffices(self, layout: Layout) -> bool:
        wanted = [role for role in self.essential if self.named.get(role)] or self.essential
        return any(role in layout for role in wanted)

    def absent(self, header: Sequence[str]) -> list[tuple[str, str]]:
        """The roles and names that settings give, and `header` lacks."""
        plain = {plain_name(name) for name in header}
        named = ((role, name) for role, names in self.named.items() for name in names)
        return [(role, name) for role, name in named if plain_name(name) not in plain]

    def require(self, header: Sequence[str], file: str) -> Layout:
        """As `find`, but stop if an essential or named column is absent, or could be two."""
        if absent := self.absent(header):
            role, name = absent[0]
            is_placement = (self.section, role) == ("documents", "group")
            section = "placement" if is_placement else self.section
            raise InputError(
                f"{file} has no column {name!r}, which {section}.{role}_column "
                f"names. Columns found: {_listed(header)}."
            )
        layout = self.find(header)
        if not self.suffices(layout):
            raise self.missing(header, file)
        for role, (position, *_) in layout.items():
            if list(header).count(header[position]) > 1:
                raise InputError(
                    f"{file} has two columns named {header[position]!r}. "
                    f"Rename the one that is not the {role}."
                )
        return layout

    def missing(self, header: Iterable[str], file: str) -> InputError:
        role = self.essential[0]
        return InputError(
            f"{file} has no {role} column. Columns found: {_listed(header)}. "
            f"Name it with --set {self.section}.{role}_column=NAME."
        )

    def header_among(self, rows: Sequence[Sequence[str]]) -> int | None:
        """Which of a table's first rows is its header: titles and notes can come before it."""
        layouts = [self.find(row) for row in rows]
        fits = [at for at, layout in enumerate(layouts) if self.suffices(layout)]
        return max(fits, key=lambda at: (len(layouts[at]), -at), default=None)


def pick(layout: Layout, cells: Sequence[str]) -> dict[str, str]:
    """A row's fields by role. Several columns in one role are joined as lines."""
    return {
        role: cells[at[0]] if len(at) == 1 else "\n".join(cells[i] for i in at if cells[i])
        for role, at in layout.items()
    }


def _listed(header: Iterable[str]) -> str:
    names = [name.strip()[:40] for name in header if name.strip()]
    return ", ".join(names[:_SHOWN]) + (", ..." if len(names) > _SHOWN else "") or "none"
