"""Each agent's party, and what travels between parties."""

import pytest
from pydantic import TypeAdapter

from netagg.config.features import Features
from netagg.config.network import Network
from netagg.relay.deliveries import columns_sent, deliveries
from netagg.relay.partition import Offer, partition

FILES = {"bank": ["a", "b"], "shop": ["c", "d"]}


def laid_out(features, parties, **path):
    network = TypeAdapter(Network).validate_python({"kind": "path", "depth": 5} | path)
    offer = Offer(list("abcd"), parties=parties)
    return partition(network, TypeAdapter(Features).validate_python(features), offer, (0, 0))


@pytest.mark.parametrize(
    ("features", "parties", "names", "sent"),
    [
        ({"kind": "parties"}, FILES, "bank shop bank shop bank", [0, 1, 2, 3, 4]),
        (
            {"kind": "parties", "order": ["shop", "shop", "bank"]},
            FILES,
            "shop shop bank shop shop",
            [0, 0, 1, 2, 2],
        ),
        ({"kind": "parties", "columns": {"p": ["a"], "q": ["a"]}}, {}, "p q p q p", [0, 1, 2, 3, 4]),
        ({"kind": "cyclic"}, FILES, "bank bank shop shop bank", [0, 0, 1, 1, 2]),
        ({"kind": "cyclic"}, {}, "a b c d a", [0, 1, 2, 3, 4]),
        ({"kind": "cyclic", "per_agent": 2}, {}, "a1 a2 a1 a2 a1", [0, 1, 2, 3, 4]),
        ({"kind": "random", "fraction": 1}, FILES, "a1 a2 a3 a4 a5", [0, 1, 2, 3, 4]),
    ],
)
def test_parties_and_their_messages(features, parties, names, sent):
    layout = laid_out(features, parties)
    assert [layout.party(agent) for agent in layout.agents] == names.split()
    assert columns_sent(layout, layout.agents, 5).tolist() == sent


def test_a_party_gets_a_message_once_and_never_its_own():
    layout = laid_out({"kind": "parties"}, FILES, depth=4, parents=3)
    assert list(deliveries(layout, layout.agents)) == [
        ("a1", "bank", "shop", 1),
        ("a2", "shop", "bank", 2),
        ("a3", "bank", "shop", 3),
    ]
    assert columns_sent(layout, layout.agents, 3).tolist() == [0, 1, 3]
