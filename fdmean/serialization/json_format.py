"""The saved format: one JSON object with a format name, a version, a checksum and a state."""

import json
import os
import shutil
import uuid
from pathlib import Path
from typing import Any

from fdmean.exceptions import DataError
from fdmean.messages import get_phrase
from fdmean.serialization.checksum import compute_checksum, verify_checksum
from fdmean.serialization.codec import decode, encode, pack_array, unpack_array
from fdmean.serialization.migrations import migrate_state
from fdmean.serialization.number_types import parse_integer
from fdmean.serialization.schema import CODECS
from fdmean.state import ComparisonsState, ComparisonState, FitsState, FitState

FORMAT_VERSION = 3

State = FitState | ComparisonState
SavedState = State | FitsState | ComparisonsState

# What Python raises when plain data lack the expected keys or types.
_STRUCTURE_ERRORS = (LookupError, AttributeError, TypeError, ValueError, RecursionError)


def serialize_state(state: SavedState) -> str:
    """Return `state` as ASCII JSON text."""
    plain_state = encode(state, CODECS)
    document = {
        "format": "fdmean",
        "version": FORMAT_VERSION,
        "sha256": compute_checksum(plain_state),
        "state": plain_state,
    }
    return json.dumps(document, indent=1, allow_nan=False, default=pack_array) + "\n"


def parse_state(text: str | bytes, origin: str, with_rows: bool = False) -> SavedState:
    """Return the state in the JSON `text`. Error messages name `origin` as its source.

    A fit must include its auxiliary curves, unless it comes `with_rows` that can give them.
    """
    plain_state, has_checksum = _read_plain_state(text, origin)
    try:
        state = decode(plain_state, CODECS)
    except _STRUCTURE_ERRORS as error:
        if not has_checksum:
            raise _build_damage_error(origin, error) from error
        raise DataError(
            f"{origin} has a part that this fdmean does not know ({error!r}). Upgrade fdmean to "
            "open it.",
            code="newer-format",
        ) from error
    if isinstance(state, ComparisonState | ComparisonsState | FitsState):
        return state
    if isinstance(state, FitState) and (with_rows or state.auxiliary_curves):
        return state
    raise DataError(
        f"{origin} is damaged: it holds part of a fit. Save the fit again.", code="damaged-file"
    )


def _read_plain_state(text: str | bytes, origin: str) -> tuple[Any, bool]:
    """Return the plain state in the current format, and whether a checksum has verified it."""
    try:
        document = json.loads(text, object_hook=unpack_array, parse_int=parse_integer)
        _check_header(document, origin)
        version = int(document["version"])
        plain_state = document["state"]
        has_checksum = version > 1
        if has_checksum:
            plain_state = verify_checksum(plain_state, document["sha256"], version)
        return migrate_state(plain_state, version), has_checksum
    except DataError:
        raise
    except (json.JSONDecodeError, UnicodeError, RecursionError) as error:
        raise DataError(
            f"{origin} is not complete JSON: it was cut short, or is not a saved fit. "
            "Copy it or save the fit again.",
            code="damaged-file",
        ) from error
    except _STRUCTURE_ERRORS as error:
        raise _build_damage_error(origin, error) from error


def _check_header(document: Any, origin: str) -> None:
    """Raise an error unless `document` is a saved result of a version that can be read."""
    if not isinstance(document, dict) or document.get("format") != "fdmean":
        raise DataError(
            f"{origin} is not a saved fit. Give a file written by {get_phrase('save')}.",
            code="not-a-saved-fit",
        )
    if document["version"] > FORMAT_VERSION:
        raise DataError(
            f"{origin} has format version {document['version']}, from a newer fdmean; this one "
            f"reads up to version {FORMAT_VERSION}. Upgrade fdmean to open it.",
            code="newer-format",
        )
    if document["version"] not in range(1, FORMAT_VERSION + 1):
        raise ValueError(f"there is no format version {document['version']}")


def _build_damage_error(origin: str, cause: Exception) -> DataError:
    return DataError(
        f"{origin} is damaged ({cause!r}). Copy it or save the fit again.", code="damaged-file"
    )


def write_atomically(path: str | os.PathLike[str], text: str) -> None:
    """Write `text` to `path` by renaming a temporary file, so a failure leaves an old file intact.

    An existing file keeps its permissions, and a symbolic link keeps pointing to it.
    """
    destination = Path(path).expanduser().resolve()
    temporary_path = destination.with_name(f".fdmean-{uuid.uuid4().hex}.tmp")
    try:
        with temporary_path.open("x", encoding="ascii") as file:
            if destination.is_file():
                shutil.copymode(destination, temporary_path)
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        temporary_path.replace(destination)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from error
    finally:
        temporary_path.unlink(missing_ok=True)
