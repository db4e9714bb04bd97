"""Compare column names as people type them, and infer from a name what its column holds."""

import re
from typing import Any

# Units that number their own subjects. The R package has a copy of `SITE_NAME_PATTERN`.
_SITE_NOUNS = (
    "site|cent(er|re)|clinic|hospital|ward|practice|facility|inv(estigator)?|school|country|region"
    "|county|district|village|study|cohort|farm|herd|litter|cage|household|family"
)
_CODE_SUFFIXES = "(id|code|cd|no|nr|num|number|name|gr(oup)?)?"
SITE_NAME_PATTERN = f"(study|trial)?({_SITE_NOUNS}){_CODE_SUFFIXES}[0-9]*"
DEMOGRAPHIC_NAME_PATTERN = "sex|gender|age|dob|birth(date|year)|brthdtc?"

_CATEGORY_NOUNS = f"{_SITE_NOUNS}|state|batch|plate|cluster|strat(um|a)|race|zip"
_CATEGORY_NAME = re.compile(rf"(.*_|study)?({_CATEGORY_NOUNS})_?{_CODE_SUFFIXES}_?[0-9]*")
_IDENTIFIER_NAME = re.compile(r"(.*_)?(id|code|postcode)")
# A preposition, a unit or a measurement: days_in_hospital, beds_per_ward, weight_kg.
_QUANTITY_WORD = re.compile(
    r"in|to|at|from|per|since|n|count|size|distance|age|weight|height|dose|score"
    r"|(minute|hour|day|week|month|year)s|kg|mg|g|lbs?|cm|mm|km|ml|mmhg|bpm"
)


def normalize_name(name: Any) -> str:
    """Return a key that ignores letter case, extra whitespace and a byte order mark."""
    return " ".join(str(name).replace("\ufeff", "").split()).casefold()


def is_site_name(name: Any) -> bool:
    """Return whether `name` denotes a site, such as "SITEID" or "Study Centre"."""
    return bool(re.fullmatch(SITE_NAME_PATTERN, "".join(_split_words(name))))


def is_demographic_name(name: Any) -> bool:
    """Return whether `name` denotes a subject's sex, age or date of birth."""
    return bool(re.fullmatch(DEMOGRAPHIC_NAME_PATTERN, "".join(_split_words(name))))


def is_identifier_name(name: Any) -> bool:
    """Return whether `name` ends in "id" or "code", such as "diagnosis_code"."""
    return bool(_IDENTIFIER_NAME.fullmatch("_".join(_split_words(name))))


def is_quantity_name(name: Any) -> bool:
    """Return whether `name` denotes a quantity, such as "days_in_hospital" or "weight_kg"."""
    has_quantity_word = any(_QUANTITY_WORD.fullmatch(word) for word in _split_words(name))
    return has_quantity_word and not is_identifier_name(name)


def is_category_name(name: Any) -> bool:
    """Return whether `name` denotes a category, such as "SITEGR1", "birth_region" or "drug_id"."""
    snake_case = "_".join(_split_words(name))
    has_category_noun = _CATEGORY_NAME.fullmatch(snake_case) and not is_quantity_name(name)
    return bool(has_category_noun) or is_identifier_name(name)


def _split_words(name: Any) -> list[str]:
    """Split `name` at punctuation and camel-case boundaries, into lowercase words."""
    return re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", str(name)).casefold().split()
