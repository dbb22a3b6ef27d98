"""Charts as inline SVG. The browser sets their text, and so joins and orders Persian rightly."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from markupsafe import Markup

# Okabe and Ito's colours, which stay apart for colour-blind readers.
COLOURS = ("#0072b2", "#e69f00", "#767676", "#009e73", "#cc79a7", "#56b4e9", "#d55e00")

_WIDTH, _HEIGHT = 520, 280
_LEFT, _RIGHT, _TOP, _BOTTOM = 62, 16, 12, 44

Points = Sequence[tuple[float, float]]


@dataclass(frozen=True)
class Axis:
    label: str
    spell: Callable[[float], str] = "{:g}".format
    log: bool = False
    ticks: Sequence[float] = ()  # empty: round numbers that cover the values


def percent(share: float) -> str:
    return f"{share * 100:.4g}%"


def lines(series: Mapping[str, Points], x: Axis, y: Axis, *, dots: bool = False) -> Markup:
    """A line for each series, with a legend if there are several."""
    shown = {
        name: [point for point in points if _fits(point[0], x) and _fits(point[1], y)]
        for name, points in series.items()
    }
    everything = [point for points in shown.values() for point in points]
    if not everything:
        return Markup("<p>There is nothing to plot.</p>")
    xs, ys = zip(*everything, strict=True)
    to_x, x_ticks = _scale(x, xs, _LEFT, _WIDTH - _RIGHT)
    to_y, y_ticks = _scale(y, ys if y.log else (0, *ys), _HEIGHT - _BOTTOM, _TOP)
    parts = []
    for tick in y_ticks:
        at = to_y(tick)
        parts.append(_tag("path", d=f"M{_LEFT} {at:.1f}H{_WIDTH - _RIGHT}", stroke="#8884"))
        parts.append(_text(y.spell(tick), _LEFT - 6, at + 4, "end"))
    parts += [_text(x.spell(tick), to_x(tick), _HEIGHT - _BOTTOM + 16) for tick in x_ticks]
    parts.append(_text(x.label, (_LEFT + _WIDTH - _RIGHT) / 2, _HEIGHT - 6))
    middle = (_TOP + _HEIGHT - _BOTTOM) / 2
    parts.append(Markup('<g transform="rotate(-90)">{}</g>').format(_text(y.label, -middle, 12)))
    colours = {name: COLOURS[at % len(COLOURS)] for at, name in enumerate(shown)}
    for name, points in reversed(shown.items()):  # the first series is drawn on top
        spots = [(f"{to_x(a):.1f}", f"{to_y(b):.1f}") for a, b in points]
        path, colour = " ".join(map(",".join, spots)), colours[name]
        parts.append(_tag("polyline", points=path, fill="none", stroke=colour, stroke_width=2))
        if dots or len(spots) == 1:
            parts += [_tag("circle", cx=a, cy=b, r=3, fill=colour) for a, b in spots]
    chart = Markup('<svg viewBox="0 0 {} {}" role="img" aria-label="{} by {}">{}</svg>').format(
        _WIDTH, _HEIGHT, y.label, x.label, Markup().join(parts)
    )
    return chart + legend(colours) if len(shown) > 1 else chart


def columns(values: Sequence[float], limit: float, colour: str) -> Markup:
    """A small chart of signed values, one column each, on a scale of ±`limit`."""
    step, limit = 200 / len(values), limit or 1
    parts = [
        _tag(
            "rect",
            x=f"{step * (at + 0.1):.2f}",
            y=f"{40 - 38 * max(value, 0) / limit:.2f}",
            width=f"{step * 0.8:.2f}",
            height=f"{38 * abs(value) / limit:.2f}",
            fill=colour,
        )
        for at, value in enumerate(values)
    ]
    parts.append(_tag("path", d="M0 40H200", stroke="currentColor", stroke_width=0.4))
    svg = Markup('<svg viewBox="0 0 200 80" role="img" aria-label="Load by shard">{}</svg>')
    return svg.format(Markup().join(parts))


def legend(colours: Mapping[str, str]) -> Markup:
    key = Markup('<span><i style="background:{}"></i><bdi>{}</bdi></span>')
    keys = Markup(" ").join(key.format(colour, name) for name, colour in colours.items())
    return Markup('<p class="legend">{}</p>').format(keys)


def _fits(value: float, axis: Axis) -> bool:
    return math.isfinite(value) and (value > 0 or not axis.log)


def _scale(
    axis: Axis, values: Sequence[float], start: float, end: float
) -> tuple[Callable[[float], float], Sequence[float]]:
    warp: Callable[[float], float] = math.log10 if axis.log else float
    low, high = warp(min(values)), warp(max(values))
    ticks = axis.ticks
    if not ticks:
        step = _round_step((high - low) / 5 or 1)
        step = math.ceil(step) if axis.log else step
        steps = range(math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9) + 1)
        ticks = [10.0 ** (at * step) if axis.log else round(at * step, 12) for at in steps]
    low, high = min(low, warp(ticks[0])), max(high, warp(ticks[-1]))
    return lambda value: start + (end - start) * (warp(value) - low) / (high - low or 1), ticks


def _round_step(rough: float) -> float:
    power = 10.0 ** math.floor(math.log10(rough))
    return next(factor * power for factor in (1, 2, 5, 10, 20) if factor * power >= rough)


def _text(text: str, x: float, y: float, anchor: str = "middle") -> Markup:
    tag = Markup('<text x="{:.1f}" y="{:.1f}" text-anchor="{}">{}</text>')
    return tag.format(x, y, anchor, text)


def _tag(name: str, **attributes: object) -> Markup:
    pairs = (Markup(' {}="{}"').format(k.replace("_", "-"), v) for k, v in attributes.items())
    return Markup("<{}{}/>").format(name, Markup().join(pairs))
