"""Import and run the code that a `use` names.

The user's own modules are imported from their text, which a model keeps. So it loads in any later process,
as it was when it ran, and two projects' modules of one name never meet.
"""

import sys
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module
from importlib.abc import ExecutionLoader, MetaPathFinder
from importlib.machinery import ModuleSpec
from importlib.util import decode_source, spec_from_loader
from pathlib import Path
from threading import RLock
from types import ModuleType
from typing import Any

import numpy as np

from netagg.config.use import Use
from netagg.errors import UntrustedError, UserCodeError
from netagg.words import suggestion

_NOT_THE_USERS = (str(Path(__file__).parents[1] / "_")[:-1], "<frozen ", contextmanager.__code__.co_filename)
_ONE_AT_A_TIME = RLock()
"""All threads share the global generator, and the modules that can be imported."""


class UserCode(MetaPathFinder, ExecutionLoader):
    def __init__(self, use: Use, sources: Mapping[str, str] | None = None) -> None:
        """`sources` are the texts of `use.files` as a model has kept them. Without them, those are read."""
        self._use, self._modules = use, dict[str, ModuleType]()
        self.sources = dict(sources) if sources is not None else self._read()

    def _read(self) -> dict[str, str]:
        self._require_trust()
        return {name: decode_source(path.read_bytes()) for name, path in self._use.files.items()}

    def _require_trust(self) -> None:
        if not self._use.trusted:
            raise UntrustedError(
                f"this needs to run the code of {self._use.use}, or to unpickle its models, which can do "
                "anything. If you trust whoever made these results, add `--trust`, or in Python open them "
                "with `netagg.load(..., trust=True)`."
            )

    @contextmanager
    def running(self) -> Iterator[None]:
        """Within this, the user's modules can be imported, and a failure shows the user's own traceback."""
        self._require_trust()
        hidden = self._take_modules()
        sys.modules.update(self._modules)
        sys.meta_path.insert(0, self)
        try:
            yield
        except (MemoryError, UserCodeError):
            raise
        except (Exception, SystemExit) as error:
            shown = traceback.TracebackException.from_exception(error)
            shown.stack[:] = [frame for frame in shown.stack if not frame.filename.startswith(_NOT_THE_USERS)]
            raise self.fault(f"failed:\n{''.join(shown.format()).rstrip()}") from error
        finally:
            sys.meta_path.remove(self)
            self._modules = self._take_modules()
            sys.modules.update(hidden)

    @contextmanager
    def seeded(self, seed: int) -> Iterator[np.random.Generator]:
        """As `running`, with a generator to draw from. numpy's global one is seeded too, then put back."""
        with _ONE_AT_A_TIME:
            state = np.random.get_state()
            np.random.seed(seed % 2**32)
            try:
                with self.running():
                    yield np.random.default_rng(seed)
            finally:
                np.random.set_state(state)

    def find(self) -> Any:
        """The object that is named. Call it while `running`."""
        named = self._use.use
        if named.given is not None:
            return named.given
        module = import_module(named.module)
        if not hasattr(module, named.name):
            known = [name for name in dir(module) if not name.startswith("_")]
            raise self.fault(f"does not exist. {suggestion(named.name, known)}")
        return getattr(module, named.name)

    def fault(self, what: str) -> UserCodeError:
        return UserCodeError(f"{self._use.use} {what}")

    def _take_modules(self) -> dict[str, ModuleType]:
        """Remove from Python's modules those with the names of the user's."""
        own = {name.partition(".")[0] for name in self.sources}
        names = [name for name in sys.modules if name.partition(".")[0] in own] if own else []
        return {name: sys.modules.pop(name) for name in names}

    # What `import` asks of a finder and a loader.

    def find_spec(self, fullname: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if fullname in self.sources or self.is_package(fullname):
            return spec_from_loader(fullname, self)
        return None

    def is_package(self, fullname: str) -> bool:
        return any(name.startswith(f"{fullname}.") for name in self.sources)

    def get_source(self, fullname: str) -> str:
        return self.sources.get(fullname, "")

    def get_filename(self, fullname: str) -> str:
        """The file, while it still holds this text."""
        path = self._use.files.get(fullname)
        if path and path.is_file() and decode_source(path.read_bytes()) == self.get_source(fullname):
            return str(path)
        return f"(stored)/{fullname}.py"
