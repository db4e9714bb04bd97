"""Command-line options shared by the benchmarks."""

import argparse
from collections.abc import Collection, Iterable
from fnmatch import fnmatch
from pathlib import Path


def create_parser(description: str | None) -> argparse.ArgumentParser:
    """Return a parser with the --covid-file option."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "--covid-file",
        type=Path,
        help="CSV of three years of weekly COVID counts, with columns place, group, week, "
        "population, cases and deaths; without it, the four problems cut from it are left out",
    )
    return parser


def filter_names(names: Iterable[str], patterns: Iterable[str]) -> list[str]:
    """Return the `names` that match any of the shell-style `patterns`."""
    return [name for name in names if any(fnmatch(name, pattern) for pattern in patterns)]


def require_matches(
    parser: argparse.ArgumentParser, names: Collection[str], patterns: Iterable[str]
) -> None:
    """Exit with a usage error if one of `patterns` matches none of `names`."""
    for pattern in patterns:
        if not filter_names(names, [pattern]):
            parser.error(f"nothing matches {pattern!r}; choose from {', '.join(names)}")
