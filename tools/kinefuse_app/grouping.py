"""Sorting things into groups, keeping their names apart, and naming a few."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence


def grouped[T](items: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    groups = defaultdict[Hashable, list[T]](list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())


def distinct(names: Iterable[str]) -> list[str]:
    """Numbered where they would collide, even on a disk that ignores case."""
    used, numbers = dict[str, str](), defaultdict[str, "itertools.count[int]"](lambda: itertools.count(2))
    for wanted in names:
        name = wanted
        while name.casefold() in used:
            name = f"{wanted}-{next(numbers[wanted.casefold()])}"
        used[name.casefold()] = name
    return list(used.values())


def some_of(names: Sequence[object], most: int = 1) -> str:
    """For a message."""
    return ", ".join(map(str, names[:most])) + f" and {len(names) - most} more" * (len(names) > most)
