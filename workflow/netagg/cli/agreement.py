"""`netagg init --party`: an agreement to start from."""

from collections.abc import Mapping, Sequence
from typing import Any

from netagg.errors import InputError
from netagg.words import as_yaml

_AGREEMENT = """\
# An agreement between parties. Each runs `netagg party run` on the same copy of it.
seed: 0
studies:
  joint:  # A new name starts a new training.
    data:
      kind: table
      # Only a rehearsal (`netagg run`) opens these files. Your own copy may add options for your file.
      path: {files}
{given}
    network: {{kind: path, passes: 8, memory: true, until: 0.001}}
    # The last party in a round gets the predictions.
    features: {{kind: parties, order: {order}}}
    fit: {{penalty: auto}}
    # The label's party sends its true labels. With `label_epsilon: 2` here, it sends flipped ones.
    channel: {{max_exposure: 0.95}}
"""

_ADVICE = """\
Settle these with the other parties, and give each the same copy:
  - `id`: the column that names a row in every file, written alike by all.
  - `label` and `target`: what to predict, and whether that is two classes, `classes` or a `number`.
  - Whether true labels may leave the party that holds them. If not, set `label_epsilon`.
  - `max_exposure`: how much of any column the scores may give away.
  - `order`: the last party gets the predictions.
  - A safe way to carry files between you, and one version of netagg[party].
Then each runs: netagg party run config.yaml --as NAME --data FILE --exchange DIR"""


def starting_agreement(parties: Sequence[str], given: Mapping[str, Any]) -> tuple[str, str]:
    """Its text, and what to do next. `given` are keys of `data`."""
    from netagg.config.document import read_yaml
    from netagg.parties.agreement import parse_agreement

    if len(set(parties)) < max(len(parties), 2):
        raise InputError("name two or more different parties, as in --party bank shop.", "--party")
    keys = {"id": "id", "label": "label", "target": "binary"} | dict(given)
    text = _AGREEMENT.format(
        files=as_yaml({party: f"{party}.csv" for party in parties}),
        given="\n".join(f"      {key}: {as_yaml(value)}" for key, value in keys.items()),
        order=as_yaml(list(parties)),
    )
    parse_agreement(read_yaml(text, "the agreement"), parties[0])
    return text, _ADVICE
