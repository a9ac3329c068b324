"""`use` and `with`: code of the user's choice. It is located here, and never imported."""

import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import ConfigDict, Field, PlainValidator, PrivateAttr, ValidationInfo, model_validator

from netagg.config.base import Settings
from netagg.config.imports import imports_in
from netagg.errors import InputError

FILE_MODULE = "netagg_use"
"""The module that a `file.py` becomes, so that its name reaches no id and no stored model."""


class Reference:
    """A `name` in a `module` or a `file`, or in Python the object itself."""

    def __init__(self, module: str = "", name: str = "", file: Path | None = None, given: Any = None) -> None:
        self.module, self.name, self.file, self.given = module, name, file, given
        self.imports: set[str] = set()
        """The top-level modules that it takes from installed packages."""

    def __repr__(self) -> str:
        if self.given is not None:
            return getattr(self.given, "__name__", type(self.given).__name__)
        return f"{self.file.name if self.file else self.module}:{self.name}"


def _reference(value: Any, info: ValidationInfo) -> Reference:
    if callable(value) or hasattr(value, "fit"):
        return Reference(given=value)
    parts = re.fullmatch(r"(?:(.+\.py)|(\w+(?:\.\w+)*)):(\w+)", value) if isinstance(value, str) else None
    if not parts:
        raise ValueError(f"should be `package.module:Name` or `file.py:Name`, not {value!r:.60}")
    file, module, name = parts.groups()
    if module:
        return Reference(module, name)
    if folder := (info.context or {}).get("folder"):
        file = folder / Path(file).expanduser()
        if not file.is_file():
            raise ValueError(f"there is no file {file}")
    return Reference(FILE_MODULE, name, Path(file))


class Use(Settings):
    """Validated with a `folder` in the context, it finds its files. Only with `trust` there may it be run."""

    model_config = ConfigDict(serialize_by_alias=True)

    use: Annotated[Any, PlainValidator(_reference)]
    arguments: Annotated[dict[str, Any], Field(alias="with")] = {}
    modules: dict[str, Path] = {}
    """Those that it imports from its own folder or the config's, by name."""
    watched: list[Path] = []
    """Those from elsewhere that no package's version covers, as in an editable install."""
    _trusted: bool = PrivateAttr(False)

    @property
    def trusted(self) -> bool:
        return self._trusted

    @property
    def files(self) -> dict[str, Path]:
        """The user's own modules."""
        return ({FILE_MODULE: self.use.file} if self.use.file else {}) | self.modules

    def __repr_args__(self) -> Any:
        """With the whole path, which tells two files of one name apart."""
        return [
            *super().__repr_args__(),
            ("file", self.use.file if isinstance(self.use, Reference) else None),
        ]

    @model_validator(mode="after")
    def _located(self, info: ValidationInfo) -> Self:
        context, named = info.context or {}, self.use
        self._trusted = context.get("trust", False)
        if "folder" in context and named.given is None:
            modules, watched = _follow(named, context["folder"])
            vars(self).update(
                modules=modules, watched=watched, arguments=dict(sorted(self.arguments.items()))
            )
        return self


def _follow(named: Reference, folder: Path) -> tuple[dict[str, Path], list[Path]]:
    """The `modules` and the `watched` files. It notes the `imports` on its way."""
    folders = [named.file.parent, folder] if named.file else [folder]
    waiting = _imported_by(named.file, FILE_MODULE) if named.file else [named.module]
    modules, watched = dict[str, Path](), dict[str, Path]()
    while waiting:
        name = waiting.pop()
        if (top := name.partition(".")[0]) in sys.stdlib_module_names or top in ("netagg", "__main__"):
            continue
        found, known = _files(name, folders), modules
        if not found:
            home = _home(top)
            if home is None and name == named.module:
                raise InputError(f"no module {top!r} is installed, or lies in {folder}.", "use")
            if home is None or home.name in ("site-packages", "dist-packages"):
                named.imports.add(top)
                continue
            found, known = _files(name, [home]), watched
        for module in found.keys() - known.keys():
            known[module] = found[module]
            waiting += _imported_by(found[module], module)
    return dict(sorted(modules.items())), [watched[name] for name in sorted(watched)]


def _imported_by(file: Path, module: str) -> list[str]:
    try:
        return imports_in(file.read_bytes(), module if file.stem == "__init__" else module.rpartition(".")[0])
    except SyntaxError as error:
        raise InputError(f"{file}, line {error.lineno}: {error.msg}.", "use") from None
    except OSError as error:
        raise InputError(f"cannot read {file}: {error.strerror}.", "use") from None


def _files(name: str, folders: Sequence[Path]) -> dict[str, Path]:
    """The modules that importing a dotted name runs, from the first folder that has any."""
    parts = name.split(".")
    for folder in folders:
        places = {".".join(parts[:end]): folder.joinpath(*parts[:end]) for end in range(1, len(parts) + 1)}
        if found := {
            module: file
            for module, place in places.items()
            for file in (Path(f"{place}.py"), place / "__init__.py")
            if file.is_file()
        }:
            return found
    return {}


def _home(top: str) -> Path | None:
    """The folder from which Python would import a top-level module."""
    with suppress(ValueError):  # It was made in memory.
        if spec := find_spec(top):
            return Path(next(iter(spec.submodule_search_locations or [spec.origin or ""]))).parent
    return None
