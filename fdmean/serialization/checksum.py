"""The checksum of a saved state."""

import hashlib
import json
from typing import Any

from fdmean.serialization.codec import pack_array
from fdmean.serialization.number_types import restore_number_types


def compute_checksum(plain_state: Any) -> str:
    """Return the SHA-256 of `plain_state`, with every whole number written as an integer."""
    text = json.dumps(plain_state, default=pack_array)
    return _hash_json(json.loads(text, parse_float=_parse_canonical_number))


def verify_checksum(plain_state: Any, expected_checksum: str, version: int) -> Any:
    """Return `plain_state` with the number types that it was saved with, or raise ValueError.

    The checksum of format `version` 2 distinguishes 1.0 from 1.
    """
    hash_state = _hash_json if version == 2 else compute_checksum
    restored_state = restore_number_types(plain_state)
    for candidate in (restored_state, plain_state):
        if hash_state(candidate) == expected_checksum:
            return restored_state
    raise ValueError("its checksum does not match")


def _hash_json(plain_data: Any) -> str:
    """Return the SHA-256 of `plain_data` as compact JSON with sorted keys."""
    text = json.dumps(plain_data, sort_keys=True, separators=(",", ":"), default=pack_array)
    return hashlib.sha256(text.encode()).hexdigest()


def _parse_canonical_number(text: str) -> int | float:
    value = float(text)
    return int(value) if value.is_integer() else value
