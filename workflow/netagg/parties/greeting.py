"""The first message, by which parties check that they mean the same before anything else leaves."""

import secrets
from collections.abc import Callable, Mapping
from typing import Any

from netagg.errors import InputError, NetaggError
from netagg.parties.letter import Content, Letter
from netagg.parties.mailbox import HELLO, Mailbox
from netagg.store.integrity import digest
from netagg.words import listing, quoted

Greetings = dict[str, dict[str, Any]]
"""What each party said, in the agreement's order."""

_HOLDS = "a greeting with a hash of the agreement and the number of ids"


def greet(
    mailbox: Mailbox, facts: Callable[[], Mapping[str, Any]], check: Callable[[Greetings], object]
) -> Greetings:
    """Exchange `facts`, and begin the session. All `check` the same greetings, and so refuse alike."""
    desk, agreement = mailbox.desk, mailbox.agreement
    if not (session := desk.find("session.json")):
        if not desk.find("nonce.json"):
            mailbox.check_fresh()
        nonce = desk.once("nonce.json", lambda: Content({"nonce": secrets.token_hex(16)})).body
        own = {"agreement": agreement.terms, **nonce, **facts()}
        mailbox.send(HELLO, agreement.others, _HOLDS, lambda: Content(own))
        letters = mailbox.collect("a greeting", [[(party, HELLO)] for party in agreement.others])
        said = {letter.header["sender"]: letter.body for letter in letters} | {agreement.me: own}
        greetings = {party: said[party] for party in agreement.parties}
        for letter in letters:
            _check_same(mailbox, letter)
        try:
            check(greetings)
        except InputError:
            desk.unpin()  # Nothing has been made of the file, and the remedy may be to change it.
            raise
        for letter in letters:
            mailbox.accept(letter)
        session = desk.keep("session.json", Content(greetings))
    mailbox.session = digest(session.body)
    mailbox.send_again()
    return session.body


def _check_same(mailbox: Mailbox, hello: Letter) -> None:
    party, version = hello.header["sender"], hello.header["netagg"]
    if version != mailbox.version:
        raise NetaggError(
            f"{party} runs netagg {quoted(version)}, and this is {mailbox.version!r}. All parties need the "
            "same version. Install it, and run again."
        )
    terms = hello.body["agreement"]
    if keys := [f"`{key}`" for key, own in mailbox.agreement.terms.items() if terms.get(key) != own]:
        raise NetaggError(
            f"the agreement of {party} differs from yours in {listing(keys, 8)}. "
            "Use one config, and run again."
        )
