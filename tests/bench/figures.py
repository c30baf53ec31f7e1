# SPDX-License-Identifier: GPL-2.0
"""Figures with their spread, and the lines that show them."""
import statistics
from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

Measured = TypeVar("Measured")


def take_turns(rounds: int,
               contenders: Mapping[str, Callable[[], Measured]]) -> dict[str, list[Measured]]:
    """Each round measures them all, in an order that rotates, so that drift favours none."""
    names = list(contenders)
    results: dict[str, list[Measured]] = {name: [] for name in names}
    for number in range(rounds):
        first = number % len(names)
        for name in names[first:] + names[:first]:
            results[name].append(contenders[name]())
    return results


def ratios(values: Sequence[float], others: Sequence[float]) -> list[float]:
    """Round by round."""
    return [value / other for value, other in zip(values, others, strict=True)]


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def show(what: str, values: Sequence[float], unit: str = "", at_most: float | None = None,
         at_least: float | None = None) -> None:
    """The median, the lowest and the highest. A target is held against the median."""
    median, verdict = statistics.median(values), ""
    if at_most is not None:
        verdict = f"at most {number(at_most)}: {'met' if median <= at_most else 'MISSED'}"
    if at_least is not None:
        verdict = f"at least {number(at_least)}: {'met' if median >= at_least else 'MISSED'}"
    spread = f"({number(min(values))} to {number(max(values))})" if len(values) > 1 else ""
    print(f"  {what:<38}{number(median):>11} {unit:<6}{spread:<27}{verdict}".rstrip(), flush=True)


def heading(text: str) -> None:
    print(f"\n{text}", flush=True)
