"""Parse visit labels such as "Week 4", "4 weeks" and "Baseline" as numbers in their own unit."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

UNIT_PATTERNS = {
    "second": "seconds?|secs?|s",
    "minute": "minutes?|mins?",
    "hour": "hours?|hrs?|h",
    "day": "days?|d",
    "week": "weeks?|wks?|w",
    "month": "months?|mos?|mths?|m",
    "year": "years?|yrs?",
}
_UNIT = "|".join(f"(?P<{unit}>{pattern})" for unit, pattern in UNIT_PATTERNS.items())
_SIGNED_NUMBER = r"(?P<sign>[-+]?)(?P<number>\d+(?:\.\d+)?)"
_STEM = r"(?:(?P<stem>[a-z]\w*)[ _.])??"  # The "cd4" of a wide table's column name cd4_week12.
UNIT_FIRST_PATTERN = re.compile(rf"{_STEM}(?:{_UNIT})(?P<separator>[ _.]*){_SIGNED_NUMBER}")
NUMBER_FIRST_PATTERN = re.compile(rf"{_STEM}{_SIGNED_NUMBER}[ _-]*(?:{_UNIT})")
BARE_NUMBER_PATTERN = re.compile(_SIGNED_NUMBER)
BASELINE_PATTERN = re.compile(rf"{_STEM}(?:baseline|bl)")

# The time formats of visit labels, each with its unit. A hyphenated format reads "week-4" as week
# 4, and applies only if all labels have the hyphen. The other formats read it as a minus sign.
HYPHENATED_FORMAT_UNITS = {f"label {unit}-": unit for unit in UNIT_PATTERNS}
LABEL_FORMAT_UNITS = {
    **HYPHENATED_FORMAT_UNITS,
    **{f"label {unit}": unit for unit in UNIT_PATTERNS},
    "label": "",
}


class VisitLabel(NamedTuple):
    """The parts of one visit label."""

    number: float  # NaN if the label gives no time.
    unit: str | None  # "" for a bare number. None for the baseline, which is 0 in every unit.
    stem: str = ""  # The word before the time.
    is_hyphenated: bool = False  # Whether a hyphen directly follows the unit, as in "week-4".

    def to_time(self, time_format: str) -> float:
        """Return the time in the unit of `time_format`, or NaN if the label does not match it."""
        if self.unit not in (None, LABEL_FORMAT_UNITS[time_format]):
            return np.nan
        if time_format in HYPHENATED_FORMAT_UNITS and self.unit:
            return -self.number if self.is_hyphenated else np.nan
        return self.number


def parse_visit_label(text: str) -> VisitLabel:
    """Parse `text`, ignoring letter case and repeated spaces."""
    text = " ".join(text.lower().replace("\N{MINUS SIGN}", "-").split())
    if match := BASELINE_PATTERN.fullmatch(text):
        return VisitLabel(0.0, None, match["stem"] or "")
    for pattern in (UNIT_FIRST_PATTERN, NUMBER_FIRST_PATTERN, BARE_NUMBER_PATTERN):
        if match := pattern.fullmatch(text):
            fields = match.groupdict()
            number = float(fields["sign"] + fields["number"])
            unit = next((unit for unit in UNIT_PATTERNS if fields.get(unit)), "")
            is_hyphenated = fields["sign"] == "-" and fields.get("separator") == ""
            return VisitLabel(number, unit, fields.get("stem") or "", is_hyphenated)
    return VisitLabel(np.nan, "")


def group_by_stem(texts: Iterable[str]) -> dict[str, list[str]]:
    """Group the `texts` that give a time by their stem. A plain "Baseline" is in every group."""
    texts_by_stem: dict[str, list[str]] = {}
    baseline_texts = []
    for text in sorted(texts):
        label = parse_visit_label(text)
        if label.unit is None and not label.stem:
            baseline_texts.append(text)
        elif not np.isnan(label.number):
            texts_by_stem.setdefault(label.stem, []).append(text)
    return {stem: stem_texts + baseline_texts for stem, stem_texts in texts_by_stem.items()}
