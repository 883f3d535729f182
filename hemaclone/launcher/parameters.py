"""Translate between the options of ``hemaclone report`` and a notebook's parameters cell."""

import ast
import shlex
import warnings
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import Any

from hemaclone import io
from hemaclone.launcher import LauncherError
from hemaclone.text import listed, quoted

# Parameters with an option of their own. Those that come before all of them name files.
_RESERVED = {"columns": "--column", "units": "--unit", "options": "--option", "tables": "--out"}
_PLACEHOLDERS = {"--data": "FILE", "--column": "HEADER", "--unit": "UNIT"}


@dataclass(frozen=True)
class Choices:
    """What the user chose for one run of a notebook."""

    files: dict[str, str]
    settings: dict[str, Any]


def cell_of(notebook: Any) -> str:
    """Return the source of a notebook's parameters cell."""
    tagged = (cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", []))
    return next((cell.source for cell in tagged), "")


def flags(cell: str) -> dict[str, str]:
    """Return the command's option for each name in a parameters cell."""
    names = _defaults(cell)
    files = list(takewhile(lambda name: name not in _RESERVED, names))
    return {name: _RESERVED.get(name, "--data" if name in files else "--set") for name in names}


def word_for(cell: str, parameters: Mapping[str, Any]) -> None:
    """Have a report's kernel word its remedies and warnings for someone at the command line."""
    as_flag = partial(_as_flag, cell, io.Question.wording)

    def message(error: io.InputError) -> str:
        return error.worded(partial(as_flag, _file_of(error.source or "", cell, parameters)))

    io.Question.wording = partial(as_flag, None)
    io.InputError.__str__ = message  # type: ignore[method-assign]
    warnings.formatwarning = lambda message, *_, **__: f"Warning: {message}\n"


def _file_of(source: str, cell: str, parameters: Mapping[str, Any]) -> str | None:
    """The notebook's name for the file that an error is about."""
    name, _, sheet = source.partition(", sheet ")
    files = [file for file in parameters if flags(cell).get(file) == "--data"]
    files = [file for file in files if Path(parameters[file]).name == name]
    # One workbook may hold two of the tables. One with no sheet yet is the one to be asked for it.
    sheets = {file: parameters.get("options", {}).get(file, {}).get("sheet") for file in files}
    same = [file for file in files if (quoted(sheets[file]) if sheets[file] else "") == sheet]
    return next(iter(same + files), None)


def _as_flag(cell: str, in_python: Any, file: str | None, question: io.Question) -> str:
    """How to answer a question about one of the notebook's files, or about its main one."""
    readers, name = _readers(cell), question.field or question.option
    flag = flags(cell).get(question.option)
    if flag is None and question.choices and not question.field:
        flag = flags(cell).get("options")
    if flag is None:
        return f"run the analysis in Python and {in_python(question)}"
    if flag in _RESERVED.values() and file not in (None, _main_file(flag, readers)):
        if file not in readers:  # its reader has no options, which leaves the error's own remedy
            return ""
        name = f"{file}:{name}"
    if question.field is None and question.option in _RESERVED:
        return f"change {flag}"
    if question.example is not None:
        verb = "say what codes mean with" if question.codes else "add"
        return f"{verb}, for example, {flag} {shlex.quote(name)}={shlex.quote(question.example)}"
    if question.option == "columns" and not question.choices:  # as in a VCF
        return ""
    value = ", ".join(f"{code}=MEANING" for code in question.codes)
    value = value or _PLACEHOLDERS.get(flag, "VALUE")
    # A file's columns are many, and the problem has named those that matter.
    choices = () if question.option == "columns" and not question.none else question.choices
    menu = f" with {listed([*map(quoted, choices)], word='or')}" if choices else ""
    none = f", or with none if {question.none}" if question.none else ""
    return f"add {flag} {shlex.quote(name)}={shlex.quote(value)}{menu}{none}"


def _readers(cell: str) -> list[str]:
    """The files that take options. The notebook's ``columns`` and ``units`` are the first one's."""
    return list(_defaults(cell).get("options", ["data"]))


def _main_file(flag: str, readers: Sequence[str]) -> str:
    return "data" if flag == "--option" else readers[0]


def choose(
    cell: str,
    *,
    data: Sequence[str] = (),
    columns: Sequence[str] = (),
    units: Sequence[str] = (),
    options: Sequence[str] = (),
    settings: Sequence[str] = (),
) -> Choices:
    """Check the options as typed against the source of a parameters cell.

    Examples
    --------
    >>> choose("data = None; columns = None; seed = 0", settings=["seed=7"])
    Choices(files={}, settings={'seed': 7})
    """
    defaults, flag_of, readers = _defaults(cell), flags(cell), _readers(cell)
    setting_names = [name for name in flag_of if flag_of[name] == "--set"]
    files = _assign_files(data, [name for name in flag_of if flag_of[name] == "--data"])

    chosen: dict[str, Any] = {}
    by_file: dict[str, dict[str, Any]] = {file: {} for file in readers}
    for keyword, pairs in (("columns", columns), ("units", units), ("options", options)):
        flag = _RESERVED[keyword]
        if pairs and keyword not in defaults:
            raise LauncherError(f"This analysis takes no {flag}.")
        for typed, text in _split(pairs, flag).items():
            file, _, name = typed.partition(":")
            if not (name and file in flag_of):
                file, name = _main_file(flag, readers), typed
            if file not in files:
                raise LauncherError(
                    f"{flag} describes your own file. Name the file with --data {file}=FILE."
                )
            if file not in readers:
                raise LauncherError(f"The file {file!r} takes no {flag}.")
            keywords = chosen if file == readers[0] and keyword != "options" else by_file[file]
            given = keywords if keyword == "options" else keywords.setdefault(keyword, {})
            given[name] = None if keyword == "columns" and text == "none" else text
    if any(by_file.values()):
        chosen["options"] = by_file
    for name, text in _split(settings, "--set").items():
        if name not in setting_names:
            known = ", ".join(setting_names) or "none"
            raise LauncherError(f"There is no setting {name!r}. This analysis has: {known}.")
        chosen[name] = _value(name, text, defaults[name])
    return Choices(files, chosen)


def _defaults(cell: str) -> dict[str, Any]:
    defaults = {}
    for statement in ast.parse(cell).body:
        match statement:
            case (
                ast.Assign(targets=[ast.Name(id=name)], value=value)
                | ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as value)
            ):
                defaults[name] = ast.literal_eval(value)
    return defaults


def _assign_files(data: Sequence[str], names: Collection[str]) -> dict[str, str]:
    # A file that really is called "samples=1.csv" is a file, not a name and a file.
    named = [
        text
        for text in data
        if "=" in text and text.partition("=")[0] in names and not Path(text).exists()
    ]
    files = _split(named, "--data")
    unnamed = [text for text in data if text not in named]
    free = [name for name in names if name not in files]
    if len(unnamed) > len(free):
        raise LauncherError(f"Too many --data files. This analysis takes: {', '.join(names)}.")
    files.update(zip(free, unnamed, strict=False))
    for file in files.values():
        if not Path(file).exists():
            raise LauncherError(f"There is no file {file}. Check its name and folder.")
    return files


def _split(pairs: Sequence[str], option: str) -> dict[str, str]:
    values: dict[str, str] = {}
    for pair in pairs:
        name, _, value = (part.strip() for part in pair.partition("="))
        if not (name and value):
            raise LauncherError(f"{option} takes a name, an = sign and a value, not {pair!r}.")
        if name in values:
            raise LauncherError(f"{option} names {name!r} twice. Give it once.")
        values[name] = value
    return values


def _value(name: str, text: str, default: Any) -> Any:
    if isinstance(default, str):
        return text
    try:
        words = {"true": True, "false": False, "none": None}
        value = words[text.lower()] if text.lower() in words else ast.literal_eval(text)
    except ValueError, SyntaxError:
        value = text
    if type(default) is bool and type(value) is not bool:
        raise LauncherError(f"{name} must be true or false, not {text!r}.")
    if type(default) in (int, float) and type(value) not in (int, float):
        raise LauncherError(f"{name} must be a number, such as {default}, not {text!r}.")
    return value
