"""Answers JSON lines with the user's function.

The arguments are its part (target, metric or snippet) and the function, as module:name or as source.
"""

from __future__ import annotations

import importlib
import inspect
import json
import os
import sys
import traceback
from collections.abc import AsyncIterator, Awaitable, Iterator
from importlib.machinery import SourceFileLoader
from types import CodeType
from typing import Any, Callable

UNREACHED_EXIT_CODE = 75
METRIC_ALIASES = {"output": "answer", "prediction": "answer", "reference": "expected"}
REPLY_FIELDS = {"answer", "error", "unreached"}

Function = Callable[..., Any]
event_loop: Any = None


class Misfit(Exception):
    """The function cannot be called on any row."""


class Record(dict):  # type: ignore[type-arg]
    """A dict whose keys can be read as attributes too."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None


def compile_own_code_afresh() -> None:
    """Python trusts cached bytecode while a file keeps its size and its second, and so can miss a quick edit."""
    cached = SourceFileLoader.get_code

    def get_code(self: SourceFileLoader, fullname: str) -> CodeType | None:
        if "-packages" in self.path or self.path.startswith(os.path.dirname(os.__file__)):
            return cached(self, fullname)
        return self.source_to_code(self.get_data(self.path), self.path)

    SourceFileLoader.get_code = get_code  # type: ignore[assignment]


def load(part: str, name: str) -> Function:
    if part == "snippet":
        scope: dict[str, Any] = {"__name__": "snippet"}
        exec(compile(name, "compute_scores_snippet", "exec"), scope)  # noqa: S102
        return lambda sample, conversation: scope["compute_scores"](Record(sample), solver_output(conversation))
    module, _, attributes = name.rpartition(":")
    if module.endswith(".py"):
        sys.path.insert(0, os.path.abspath(os.path.dirname(module)))
        module = os.path.basename(module)[: -len(".py")]
    found: Any = importlib.import_module(module)
    for attribute in attributes.split("."):
        found = getattr(found, attribute)
    function: Function = found
    return function


def solver_output(conversation: list[dict[str, Any]]) -> Record:
    messages = [Record(message) for message in conversation]
    user, assistant = ([m for m in messages if m.role == role] for role in ("user", "assistant"))
    trace = Record(
        messages=messages,
        user_messages=user,
        assistant_messages=assistant,
        get_last_user_text=lambda: user[-1].content if user else "",
        get_last_assistant_text=lambda: assistant[-1].content if assistant else "",
    )
    return Record(trace, trace=trace, output=trace.get_last_assistant_text())


def plain(name: str) -> str:
    return "".join(letter for letter in name.casefold() if letter.isalnum())


def call(function: Function, values: dict[str, Any], on_request: dict[str, Any]) -> Any:
    """Gives each parameter the value of its name. `on_request` goes only to those that name it."""
    parameters = list(inspect.signature(function).parameters.values())
    named = [p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    known = {plain(name): value for name, value in {**on_request, **values}.items()}
    given = {p.name: values.get(p.name, known[plain(p.name)]) for p in named if plain(p.name) in known}
    lacking = [p.name for p in named if p.name not in given and p.default is p.empty]
    if len(lacking) == 1 and not given and on_request.get("prompt"):
        given = {lacking.pop(): on_request["prompt"]}
    if lacking:
        names = ", ".join(f"`{name}`" for name in {**values, **on_request})
        raise Misfit(f"nothing is called `{lacking[0]}`. Name the function's parameters after: {names}")
    if any(p.kind is p.VAR_KEYWORD for p in parameters):
        taken = {plain(name) for name in given}
        given.update({name: value for name, value in values.items() if plain(name) not in taken})
    elif not given:
        raise Misfit("the function takes none of the row's columns. Name a parameter after one")
    positional = [given.pop(p.name) for p in named if p.kind is p.POSITIONAL_ONLY and p.name in given]
    return settle(function(*positional, **given))


def settle(result: Any) -> Any:
    """Waits for a coroutine, and joins a stream of texts."""
    global event_loop
    if isinstance(result, Iterator):
        return "".join(result)
    if not isinstance(result, (Awaitable, AsyncIterator)):
        return result
    import asyncio

    async def finish() -> Any:
        if isinstance(result, AsyncIterator):
            return "".join([piece async for piece in result])
        return await result

    # Clients that were made on one row belong to its loop.
    event_loop = event_loop or asyncio.new_event_loop()
    return settle(event_loop.run_until_complete(finish()))


def answer(part: str, function: Function, request: dict[str, Any]) -> Any:
    if part != "target":
        aliases = {alias: request.get(name) for alias, name in METRIC_ALIASES.items()}
        result = call(function, request, aliases)
        return result if isinstance(result, dict) else {"score": result}
    result = call(function, request.pop("columns", {}), request)
    if result is None:
        return {"error": "the function returned None"}
    return result if isinstance(result, dict) and REPLY_FIELDS & result.keys() else {"answer": result}


def as_data(value: Any) -> Any:
    for method in ("model_dump", "tolist"):
        if hasattr(value, method):
            return getattr(value, method)()
    return vars(value) if hasattr(value, "__dataclass_fields__") else str(value)


def describe(error: BaseException) -> str:
    traceback.print_exc()
    return f"{type(error).__name__}: {error}"


def main(part: str, name: str) -> None:
    # The function may print or read, and so may the programs that it starts.
    requests = os.fdopen(os.dup(0), encoding="utf-8")
    replies = os.fdopen(os.dup(1), "w", encoding="utf-8", errors="replace")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    del sys.argv[1:]
    compile_own_code_afresh()
    function = None
    for line in requests:
        try:
            function = function or load(part, name)
            result = answer(part, function, json.loads(line))
            reply = json.dumps(result, default=as_data, ensure_ascii=False, allow_nan=False)
        except Misfit as error:
            reply = json.dumps({"fatal": str(error)})
        except (Exception, SystemExit) as error:  # noqa: BLE001
            if isinstance(error, SystemExit) and error.code == UNREACHED_EXIT_CODE:
                reply = json.dumps({"unreached": f"exit code {error.code}"})
            elif function is None:
                reply = json.dumps({"fatal": f"the function cannot be loaded: {describe(error)}"})
            else:
                reply = json.dumps({"error": describe(error)})
        print(reply, file=replies, flush=True)


main(sys.argv[1], sys.argv[2])
