"""A field that a route does not know is refused. Ignored, a misspelt one would change the job without a word."""

from collections import Counter
from collections.abc import Awaitable, Callable, Collection, Iterable
from difflib import get_close_matches
from typing import Any

from fastapi import Request

from trimton.model.errors import BadInput

REPEATABLE = ("requirements", "tags", "tag", "cases")


def check_names(given: Iterable[str], known: Collection[str], noun: str = "field") -> None:
    for name, count in Counter(given).items():
        if name not in known:
            raise BadInput(f"There is no {noun} `{name[:60]}`. {_advice(name[:60], known)}")
        if count > 1 and name not in REPEATABLE:
            raise BadInput(f"The {noun} `{name}` is given {count} times. Give it once.")


def check_query(request: Request, known: Collection[str]) -> None:
    check_names((name for name, _ in request.query_params.multi_items()), known, "query parameter")


def form_of(*known: str) -> Callable[[Request], Awaitable[None]]:
    """A dependency for a page's form."""

    async def check(request: Request) -> None:
        check_names((name for name, _ in (await request.form()).multi_items()), known)

    return check


async def only_documented_fields(request: Request) -> None:
    """A dependency for the API, which takes what its OpenAPI document lists."""
    document: dict[str, Any] = request.app.openapi()
    operation = document["paths"][request.scope["route"].path_format][request.method.lower()]
    in_query = [each["name"] for each in operation.get("parameters", ()) if each["in"] == "query"]
    check_query(request, in_query)
    kinds = operation.get("requestBody", {}).get("content", {})
    if "application/json" in kinds:
        return  # Its model refuses other fields.
    if kinds:
        form = kinds["multipart/form-data"]["schema"]["$ref"].rpartition("/")[2]
        await form_of(*document["components"]["schemas"][form]["properties"])(request)
    elif request.method != "GET" and (await request.body()).strip() not in (b"", b"{}"):
        raise BadInput(" ".join(["This route takes no body.", *(f"Put `?{name}=` in its URL." for name in in_query)]))


def _advice(name: str, known: Collection[str]) -> str:
    if close := get_close_matches(name.lower(), known, 1):
        return f"Did you mean `{close[0]}`?"
    return f"There are: {', '.join(known)}." if known else "This route takes none."
