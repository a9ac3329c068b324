"""Write docs/python.md from the docstrings.

python3 scripts/env.py python scripts/reference.py
"""

import inspect
import re
import textwrap
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import netagg

PAGE = Path(__file__).resolve().parents[1] / "docs" / "python.md"
TOPICS = {
    "Fit a network on a DataFrame": ["wire", "fit", "NetworkFit"],
    "Study infinitely many rows": ["exact"],
    "Study social learning": ["social_study", "SocialResult"],
    "Run a config, and read its results": ["run", "load", "Results"],
    "Predict with a saved model": ["load_model", "SavedModel"],
    "Work with scikit-learn": ["NetworkClassifier", "NetworkRegressor"],
    "Catch a failure": ["NetaggError", "InputError"],
}
OPENING = """\
# The Python interface

<!-- scripts/reference.py writes this page from the docstrings. -->

Everything here goes through the same code as the workflow, and takes [a config's keys](../config/README.md).
Results show as a table in a notebook. The snippets assume `import netagg` and `import pandas as pd`, and
a method's snippet goes on from that of its class. [examples/](../examples) has whole scripts.
`netagg.SNAKEFILE` is the workflow's path, for [your own rules](extending.md).

| To | Use |
|---|---|"""


def members(public: Any) -> Iterator[tuple[str, Any, bool]]:
    """A class's public methods and properties: the name, the function, and whether it is a method."""
    for name, member in vars(public).items() if inspect.isclass(public) else ():
        if not name.startswith("_") and not name.endswith("_request"):  # scikit-learn adds those.
            function = member.func if isinstance(member, cached_property) else getattr(member, "fget", member)
            yield name, function, function is member


def call(name: str, function: Any) -> str:
    given = inspect.signature(function).parameters.values()
    bare = [each.replace(annotation=each.empty) for each in given if each.name != "self"]
    text = textwrap.fill(f"{name}{inspect.Signature(bare)}", 100, subsequent_indent="    ")
    return f"```text\n{text}\n```"


def described(member: Any) -> Iterator[str]:
    """A docstring as paragraphs of Markdown."""
    prose, prompt, example = (inspect.getdoc(member) or "").partition(">>>")
    opening, *sections = re.split(r"(?m)^(Args|Attributes|Returns):\n", prose)
    yield opening.strip()
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        if title == "Returns":
            yield "**Returns:** " + textwrap.dedent(body).strip()
            continue
        rows = [f"| {'Argument' if title == 'Args' else 'Attribute'} | Meaning |", "|---|---|"]
        for entry in re.split(r"\n(?=\S)", textwrap.dedent(body).strip()):
            names, meaning = " ".join(entry.split()).replace("|", r"\|").split(": ", 1)
            rows.append(f"| `{names.replace(', ', '`, `')}` | {meaning} |")
        yield "\n".join(rows)
    if prompt:
        yield f"```pycon\n{prompt}{example}\n```"


def page() -> str:
    index, parts = [OPENING], []
    for topic, names in TOPICS.items():
        index.append(f"| {topic} | {', '.join(f'[`{name}`](#{name.lower()})' for name in names)} |")
        for name in names:
            public = getattr(netagg, name)
            parts.append(f"## {name}")
            if inspect.isfunction(public) or hasattr(public, "get_params"):  # Other classes are returned.
                parts.append(call(f"netagg.{name}", public))
            parts += described(public)
            for member, function, is_method in members(public):
                parts.append(f"### {name}.{member}")
                parts += [call(member, function)] if is_method else []
                parts += described(function)
    return "\n\n".join(["\n".join(index), *parts]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
