"""Convert objects to and from plain data, using a table of the kinds that may be saved.

Plain data are scalars, lists, arrays, and dicts that name their kind under the key "is".
"""

import base64
import math
from collections.abc import Callable, Mapping
from dataclasses import fields
from typing import Any, NamedTuple

import numpy as np

_DTYPE_BY_NAME = {"float": "<f8", "int": "<i8", "bool": "?"}
_NAME_BY_DTYPE_KIND = {"f": "float", "i": "int", "u": "int", "b": "bool"}


class TypeCodec(NamedTuple):
    """The conversion between the instances of a class and their saved keys."""

    cls: type
    encode_fields: Callable[[Any], dict[str, Any]]  # From an instance to its values by key.
    decode_fields: Callable[..., Any]  # From those values, as keywords, to an instance.


def build_dataclass_codec(cls: type, *field_names: str, **renamed_fields: str) -> TypeCodec:
    """Return a codec that saves every field of the dataclass `cls`.

    Each of `field_names` is its own key. `renamed_fields` are given as ``key="field"``.
    """
    field_by_key = {name: name for name in field_names} | renamed_fields
    unmatched_fields = {field.name for field in fields(cls)} ^ set(field_by_key.values())
    if unmatched_fields:
        raise TypeError(
            f"{cls.__name__} and serialization/schema.py disagree on {unmatched_fields}."
        )

    def encode_fields(instance: Any) -> dict[str, Any]:
        return {key: getattr(instance, name) for key, name in field_by_key.items()}

    def decode_fields(**saved_values: Any) -> Any:
        return cls(**{field_by_key[key]: value for key, value in saved_values.items()})

    return TypeCodec(cls, encode_fields, decode_fields)


def encode(value: Any, codecs: Mapping[str, TypeCodec]) -> Any:
    """Return `value` as plain data. `codecs` maps each kind to its codec."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return np.array(value)  # JSON has no NaN or infinity, but a packed array can hold them.
    is_float_vector = isinstance(value, np.ndarray) and value.ndim == 1 and value.dtype == float
    if is_float_vector or isinstance(value, float):
        return value + 0.0  # Converts -0.0 to 0.0, since JavaScript would drop the sign.
    if value is None or isinstance(value, str | int | np.ndarray):
        return value
    if isinstance(value, tuple):
        return [encode(item, codecs) for item in value]
    kind_by_class = {codec.cls: kind for kind, codec in codecs.items()}
    kind = kind_by_class[type(value)]
    saved_values = codecs[kind].encode_fields(value)
    return {"is": kind} | {key: encode(item, codecs) for key, item in saved_values.items()}


def decode(value: Any, codecs: Mapping[str, TypeCodec]) -> Any:
    """Reverse `encode`. An unknown kind or key raises KeyError or TypeError."""
    if isinstance(value, dict):
        saved_values = {key: decode(item, codecs) for key, item in value.items()}
        kind = saved_values.pop("is")
        return codecs[kind].decode_fields(**saved_values)
    if isinstance(value, np.ndarray):
        return np.ascontiguousarray(value) if value.ndim else value.item()
    if isinstance(value, list):
        return tuple(decode(item, codecs) for item in value)
    return value


def pack_array(array: np.ndarray) -> dict[str, Any]:
    """Return `array` as a JSON object: a finite vector as a list, others as little-endian bytes."""
    type_name = _NAME_BY_DTYPE_KIND[array.dtype.kind]
    if array.ndim == 1 and np.isfinite(array).all():
        return {"of": type_name, "values": array.tolist()}
    array_bytes = array.astype(_DTYPE_BY_NAME[type_name]).tobytes()
    encoded_bytes = base64.b64encode(array_bytes).decode()
    return {"of": type_name, "shape": list(array.shape), "base64": encoded_bytes}


def unpack_array(json_object: dict[str, Any]) -> Any:
    """Reverse `pack_array`. A JSON object that is not an array is returned unchanged."""
    if "of" not in json_object:
        return json_object
    dtype = _DTYPE_BY_NAME[json_object["of"]]
    if "values" in json_object:
        return np.array(json_object["values"], dtype)
    array_bytes = base64.b64decode(json_object["base64"], validate=True)
    shape = [int(size) for size in json_object["shape"]]
    return np.frombuffer(array_bytes, dtype).reshape(shape).copy()
