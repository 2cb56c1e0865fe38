"""Whole GitHub bodies: every required field is filled in, and the result is checked against GitHub's schema."""

import json
from datetime import datetime
from types import NoneType
from typing import Literal, get_args, get_origin

from githubkit_schemas.v2022_11_28 import models
from pydantic import BaseModel

__all__ = ["body", "check", "models"]

PLAIN = {str: "x", int: 1, float: 1.0, bool: False, datetime: "2026-01-02T03:04:05Z"}


def check(model, data):
    model.model_validate_json(json.dumps(data), strict=True, extra="forbid")
    return data


def body(model, **given):
    return check(model, _filled(model, given))


def _filled(model, given):
    fields = {field.alias or name: field for name, field in model.model_fields.items()}
    required = {
        name: _value(field.annotation, given.get(name)) for name, field in fields.items() if field.is_required()
    }
    return given | required


def _value(annotation, given):
    choices = get_args(annotation) if get_origin(annotation) not in (None, list, Literal) else (annotation,)
    first = choices[0]
    if given is None and NoneType in choices:
        return None
    if isinstance(first, type) and issubclass(first, BaseModel):
        return _filled(first, given or {})
    if given is not None:
        return given
    if get_origin(first) is Literal:
        return get_args(first)[0]
    return [] if get_origin(first) is list else PLAIN[first]
