"""Find the ids that all parties hold, without sending any.

One party, the hub, learns which of its ids each other party holds. Each other party then learns which of its
own the hub has chosen. All sort those in the same way, and so a row's place stands for its id from then on.
"""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from netagg.data.ids import Ids, id_order, loose_form
from netagg.errors import InputError
from netagg.parties.greeting import Greetings
from netagg.parties.intersection import Intersection, is_installed, new_keys
from netagg.parties.letter import Content, Letter
from netagg.parties.mailbox import Impasse, Mailbox, say
from netagg.words import counted, listing

_SAME_ASKED, _SAME_ANSWERED = "same-ids-question", "same-ids-answer"
_ASKED, _ANSWERED, _CHOSEN = "ids-question", "ids-answer", "ids-chosen"
_ENCRYPTED = "encrypted ids, for the private intersection"
_CHECK = "a check of whether the ids are all the same"


def about_ids(ids: Ids) -> dict[str, Any]:
    """For the greeting."""
    return {
        "ids": len(ids.text),
        "ids_are_numbers": ids.stored_as_numbers,
        "ids_differ_by_zeros_or_case": len(pc.unique(loose_form(ids.text))) < len(ids.text),
        "can_intersect": is_installed(),
    }


def comparison(greetings: Greetings, match: str | None) -> tuple[bool, bool]:
    """Whether ids are matched without leading zeros and case, and whether they must then be equal in full."""
    lenient = match == "loose" or any(said["ids_are_numbers"] for said in greetings.values())
    fussy = [party for party, said in greetings.items() if said["ids_differ_by_zeros_or_case"]]
    if fussy and lenient and match != "exact":
        raise InputError(
            f"some ids of {listing(fussy)} differ from each other only in leading zeros or letter case, and "
            "could match the wrong row. Correct them, or set `id_match: exact`.",
            "data.id_match",
        )
    loose = match != "exact" and not fussy
    return loose, not (loose and lenient)


class Matching:
    def __init__(self, mailbox: Mailbox, greetings: Greetings, hub: str, ids: Ids) -> None:
        self._mailbox, self._greetings, self._hub = mailbox, greetings, hub
        self._me, self._others = mailbox.agreement.me, mailbox.agreement.others
        loose, self._strict = comparison(greetings, mailbox.agreement.data.id_match)
        self._order = id_order(ids.text)
        self._text = ids.text.take(self._order)
        self._keys = loose_form(self._text) if loose else self._text

    def common(self) -> np.ndarray:
        """For the hub: the places in its file of the ids that all hold, in the shared order."""
        mailbox, held = self._mailbox, np.ones(len(self._order), bool)
        mailbox.send(_ASKED, self._different, _ENCRYPTED, lambda: _lists(request=self._request()))
        for party in self._different:
            found = mailbox.desk.once(f"held-by-{party}.parquet", partial(self._found, party, _ANSWERED))
            held &= found.table["found"].to_numpy()
        if not held.any():
            raise Impasse("no id is in every party's file. Check that all write them alike.", "data.id")
        return np.asarray(self._order[held])

    def tell(self, places: np.ndarray) -> None:
        """For the hub: let each party find these of the `common` rows among its own."""
        chosen, mailbox = np.isin(self._order, places), self._mailbox
        body = {"matched": len(places), "spelling": self._hash_of(chosen)}
        marks = Content(body, pa.table({"chosen": chosen}))
        same = [party for party in self._others if party not in self._different]
        mailbox.send(_CHOSEN, same, "a mark on each row that is used", lambda: marks)
        offer: list[bytes] = []

        def answer(party: str) -> Content:
            offer[:] = offer or self._psi.offer(self._keys.filter(chosen).to_pylist())
            asked = _list(mailbox.receive("encrypted ids", (party, _ANSWERED)), "request")
            return _lists(body, offer=offer, reply=self._psi.reply(asked))

        for party in self._different:
            mailbox.send(_CHOSEN, [party], _ENCRYPTED, partial(answer, party))
        self._report(len(places))

    def chosen(self) -> np.ndarray:
        """For any other party: the places in its file of the ids that the hub chose, in the shared order."""
        mailbox, hub = self._mailbox, self._hub
        if self._same_count(hub):
            mailbox.send(_SAME_ANSWERED, [hub], _CHECK, self._same_answer)
        letter = mailbox.receive("the ids' matching", (hub, _ASKED), (hub, _CHOSEN))
        if letter.header["step"] == _ASKED:
            mailbox.send(_ANSWERED, [hub], _ENCRYPTED, partial(self._answer, letter))
            letter = mailbox.receive("the ids' matching", (hub, _CHOSEN))
            marks = mailbox.desk.once("chosen.parquet", partial(self._found, hub, _CHOSEN)).table["found"]
        else:
            marks = letter.table["chosen"]
        chosen = marks.to_numpy()
        if len(chosen) != len(self._order) or chosen.sum() != letter.body["matched"]:
            raise Impasse("the parties do not find the same number of ids.", "data.id")
        if self._hash_of(chosen) != letter.body["spelling"]:
            raise Impasse(
                f"some ids of {hub} and {self._me} differ only in leading zeros or letter case. Set "
                "`id_match: loose` if they are the same, or `id_match: exact` if they are not.",
                "data.id_match",
            )
        self._report(int(chosen.sum()))
        return np.asarray(self._order[chosen])

    def _report(self, count: int) -> None:
        if not self._mailbox.desk.find("matched.json"):
            say(f"Matched {count:,} of your {counted(len(self._order), 'id')}.")
            self._mailbox.desk.keep("matched.json", Content({"matched": count, "own": len(self._order)}))

    @cached_property
    def _psi(self) -> Intersection:
        return Intersection(self._mailbox.desk.once("keys.json", lambda: Content(new_keys())).body)

    def _request(self) -> list[bytes]:
        return self._psi.request(self._keys.to_pylist())

    def _answer(self, question: Letter) -> Content:
        offer, reply = self._psi.offer(self._keys.to_pylist()), self._psi.reply(_list(question, "request"))
        return _lists(offer=offer, reply=reply, request=self._request())

    def _found(self, party: str, step: str) -> Content:
        letter, found = self._mailbox.receive("encrypted ids", (party, step)), np.zeros(len(self._keys), bool)
        if len(reply := _list(letter, "reply")) != len(found):
            raise Impasse(f"{party} answered for {len(reply):,} ids, and not for {len(found):,}.")
        found[self._psi.found(_list(letter, "offer"), reply)] = True
        return Content({}, pa.table({"found": found}))

    def _hash_of(self, chosen: np.ndarray) -> str:
        """Of ids that the receiver holds too, as they must agree."""
        return _hash(self._mailbox.session, (self._text if self._strict else self._keys).filter(chosen))

    # Parties with equally many ids first intersect one item: a hash of them all. That shows only whether
    # the hashes are equal. Without the library the hash itself is sent, made slow to guess at.

    def _same_count(self, party: str) -> bool:
        return bool(self._greetings[party]["ids"] == len(self._order))

    def _can_intersect(self, party: str) -> bool:
        return all(self._greetings[each]["can_intersect"] for each in (party, self._me))

    @cached_property
    def _whole(self) -> list[str]:
        plain = _hash(self._mailbox.session, self._keys).encode()
        return [hashlib.scrypt(plain, salt=self._mailbox.session.encode(), n=2**14, r=8, p=1).hex()]

    def _same_answer(self) -> Content:
        if not self._can_intersect(self._hub):
            return Content({"hash_of_all_ids": self._whole})
        asked = _list(self._mailbox.receive("the ids' matching", (self._hub, _SAME_ASKED)), "request")
        return _lists(offer=self._psi.offer(self._whole), reply=self._psi.reply(asked))

    @cached_property
    def _different(self) -> list[str]:
        """For the hub: the parties whose ids are not exactly its own."""
        mailbox, equally_many = self._mailbox, list(filter(self._same_count, self._others))
        question: Callable[[], Content] = lambda: _lists(request=self._psi.request(self._whole))  # noqa: E731
        mailbox.send(_SAME_ASKED, filter(self._can_intersect, equally_many), _CHECK, question)

        def is_same(party: str) -> bool:
            answer = mailbox.receive("the ids' matching", (party, _SAME_ANSWERED))
            if self._can_intersect(party):
                return bool(self._psi.found(_list(answer, "offer"), _list(answer, "reply")))
            return bool(answer.body["hash_of_all_ids"] == self._whole)

        return [party for party in self._others if not (party in equally_many and is_same(party))]


def _hash(salt: str, ids: pa.Array) -> str:
    lengths = np.asarray(pc.binary_length(ids), "<i8").tobytes()
    whole = pa.LargeListArray.from_arrays([0, len(ids)], ids.cast(pa.large_binary()))
    joined = pc.binary_join(whole, pa.scalar(b"", pa.large_binary()))[0].as_py()
    return hashlib.sha256(salt.encode() + lengths + joined).hexdigest()


def _lists(body: Mapping[str, Any] | None = None, **lists: Sequence[bytes]) -> Content:
    names = np.repeat(np.arange(len(lists), dtype=np.int8), [len(items) for items in lists.values()])
    items = pa.concat_arrays([pa.array(items, pa.large_binary()) for items in lists.values()])
    table = pa.table({"list": pa.array(list(lists)).take(names), "encrypted": items})
    return Content(body or {}, table, {"use_dictionary": ["list"], "compression": "none"})


def _list(letter: Letter, name: str) -> list[bytes]:
    return list(letter.table["encrypted"].filter(pc.equal(letter.table["list"], name)).to_pylist())
