"""Write the API reference in ``docs/api/`` from the docstrings: ``make docs``."""

import ast
import inspect
import re
import textwrap
from collections.abc import Iterator
from functools import cached_property
from importlib import import_module
from itertools import pairwise
from pathlib import Path
from types import ModuleType
from typing import Any

FOLDER = Path(__file__).parent / "api"
MODULES = [
    *("mpn", "fitness", "risk", "subgroups", "signatures", "ehr", "combined"),
    *("io", "vocabulary", "datasets", "stats", "survival", "birth_death", "parallel", "ui"),
]
Entry = tuple[str, str, str]  # dotted name, signature, docstring


def entries(module: ModuleType, prefix: str) -> Iterator[Entry]:
    """Each public name of a module, with the members of its classes and submodules."""
    defined = [
        name
        for name, value in vars(module).items()
        if callable(value) and value.__module__ == module.__name__ and not name.startswith("_")
    ]
    for name in sorted(getattr(module, "__all__", defined), key=str.lower):
        value, path = getattr(module, name), f"{prefix}.{name}"
        if inspect.ismodule(value):
            yield path, "", inspect.getdoc(value) or ""
            yield from entries(value, path)
        elif inspect.isclass(value):
            # A dataclass with no docstring is given its signature as one.
            yield path, signature(value), ast.get_docstring(definition(value)) or ""
            yield from members(value, path)
        elif inspect.isfunction(inspect.unwrap(value)):
            yield path, signature(value), inspect.getdoc(value) or ""
        else:
            yield path, "", constant_docstring(module, name)


def members(cls: type, prefix: str) -> Iterator[Entry]:
    """Public methods and properties, with those inherited from our own classes."""
    ours = [base for base in cls.__mro__ if base.__module__.startswith("hemaclone")]
    for name in sorted({name for base in ours for name in vars(base) if name[0] != "_"}):
        value = getattr(cls, name, None)
        if isinstance(value, property | cached_property):
            inherited = (vars(base)[name].__doc__ for base in ours if name in vars(base))
            yield f"{prefix}.{name}", "", inspect.cleandoc(next(filter(None, inherited), ""))
        elif inspect.isroutine(value) and name not in getattr(cls, "__dataclass_fields__", ()):
            yield f"{prefix}.{name}", signature(value), inspect.getdoc(value) or ""


def definition(value: Any) -> Any:
    """The syntax tree of a function or class."""
    return ast.parse(textwrap.dedent(inspect.getsource(value))).body[0]


def signature(value: Any) -> str:
    """The parameters as the source spells them, so that they are alike on every Python."""
    if inspect.isclass(value):
        written = inspect.isfunction(value.__init__) and not hasattr(value, "__dataclass_fields__")
        if written and value.__init__.__module__.startswith("hemaclone"):
            return signature(value.__init__).removesuffix(" -> None")
        fields = getattr(value, "__dataclass_fields__", {})
        names = [
            name
            + (f"={each.default!r}" if isinstance(each.default, int | float | str | None) else "")
            for name, each in fields.items()
            if each.init and not name.startswith("_")
        ]
        return f"({', '.join(names)})" if names else ""
    node = definition(value)
    node.args.args = [each for each in node.args.args if each.arg not in ("self", "cls")]
    for each in ast.walk(node.args):
        if isinstance(each, ast.arg):
            each.annotation = None
    returns = f" -> {ast.unparse(node.returns)}" if node.returns else ""
    return f"({ast.unparse(node.args)}){returns}"


def constant_docstring(module: ModuleType, name: str) -> str:
    """The string that follows a constant's assignment."""
    folder = Path(inspect.getfile(module)).parent
    # A package may export a constant that is the vocabulary's.
    for file in [*sorted(folder.rglob("*.py")), *sorted(folder.parent.glob("vocabulary/*.py"))]:
        text = file.read_text("utf-8")
        if not re.search(rf"^(type )?{name}\b", text, flags=re.MULTILINE):
            continue
        body = ast.parse(text).body
        for node, after in pairwise(body):
            if re.match(rf"(type )?{name}\b", ast.unparse(node)) and isinstance(after, ast.Expr):
                return inspect.cleandoc(getattr(after.value, "value", ""))
    return ""


def markdown(docstring: str) -> str:
    """A NumPy-style docstring as Markdown: its prose, then each section as it is laid out."""
    prose, *parts = re.split(r"^(\w[\w ]*)\n-{3,}\n", docstring, flags=re.MULTILINE)
    blocks = [re.sub(r"::$", ":", prose.replace("``", "`").strip(), flags=re.MULTILINE)]
    for title, text in zip(parts[::2], parts[1::2], strict=True):
        blocks.append(f"*{title}*\n\n```text\n{text.replace('``', '`').strip()}\n```")
    return "\n\n".join(blocks)


def public(name: str) -> list[Entry]:
    """A module and all that it offers."""
    module = import_module(f"hemaclone.{name}")
    return [(name, "", inspect.getdoc(module) or ""), *entries(module, name)]


def pages() -> dict[str, str]:
    """The text of each page, by file name."""
    index = "# API reference\n\n`make docs` writes these pages from the docstrings.\n\n"
    index += "| Module | Purpose |\n|---|---|\n"
    written = {}
    for name in MODULES:
        (_, _, about), *rest = public(name)
        index += f"| [`{name}`]({name}.md) | {markdown(about).splitlines()[0]} |\n"
        blocks = [f"# `hemaclone.{name}`", markdown(about)]
        for path, parameters, docstring in rest:
            blocks.append(f"{'#' * (path.count('.') + 1)} `{path}`")
            if parameters:
                call = path.rpartition(".")[2] + parameters
                lines = textwrap.fill(call, 96, subsequent_indent="    ", break_on_hyphens=False)
                blocks.append(f"```text\n{lines}\n```")
            blocks.append(markdown(docstring))
        written[f"{name}.md"] = "\n\n".join(blocks) + "\n"
    return written | {"README.md": index}


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for file, text in pages().items():
        (FOLDER / file).write_text(text, encoding="utf-8")
