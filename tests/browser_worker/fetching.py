"""Running checks through a real checker, on a network in which 127.0.0.2 plays the internet."""

import socket
from contextlib import asynccontextmanager
from ipaddress import ip_address

from msgspec.structs import replace

from browser_worker.checker import CheckRunner
from pagebell_content.hashing import sha256
from pagebell_core.addresses.policy import AddressPolicy
from pagebell_core.addresses.resolver import Resolver
from pagebell_core.records.check import Failure, KnownText, Success
from pagebell_core.records.compression import decompress
from tests.browser_worker.checks import make_check
from tests.support.waiting import FakeClock

PUBLIC = "127.0.0.2"
LINK_LOCAL = "127.0.0.3"


def stand_in_policy(names=None, **options):
    """`names` gives each name's answers in turn; the last one stays. No real name server is asked."""
    answers = {name: list(turns) for name, turns in (names or {}).items()}

    async def lookup(name):
        if name not in answers:
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        answer = answers[name].pop(0) if len(answers[name]) > 1 else answers[name][0]
        return [ip_address(address) for address in answer.split()]

    def classify(address):
        assert address.is_loopback, "a test must stay on this machine"
        return {PUBLIC: "public", LINK_LOCAL: "link-local"}.get(str(address), "private")

    return AddressPolicy(classify=classify, resolver=Resolver(lookup, keep=0), **options)


class Runner:
    def __init__(self, checker, clock):
        self._checker = checker
        self.clock = clock
        self.engine = "http"

    async def result(
        self,
        url,
        *,
        known=None,
        trusted=True,
        strategy="compare",
        sequence=1,
        ending=None,
        spare_render=False,
        **rules,
    ):
        check = replace(make_check(url, known=known, **{"engine": self.engine, **rules}), ending=ending)
        check = replace(check, spare_render=spare_render)
        ticket = replace(check.ticket, sequence=sequence)
        return await self._checker.run(replace(check, ticket=ticket, trusted=trusted, strategy=strategy), "w")

    async def success(self, url, **options):
        outcome = (await self.result(url, **options)).outcome
        assert isinstance(outcome, Success), outcome
        return outcome

    async def text(self, url, **options):
        return decompress((await self.success(url, **options)).text).decode()

    async def failure(self, url, **options):
        outcome = (await self.result(url, **options)).outcome
        assert isinstance(outcome, Failure), outcome
        return outcome


@asynccontextmanager
async def open_runner(names=None, browser=None, **policy):
    clock = FakeClock()
    checker = CheckRunner(browser, 2, clock, policy=stand_in_policy(names, **policy))
    try:
        yield Runner(checker, clock)
    finally:
        await checker.close()


def known_from(success):
    return KnownText(
        text_hash=success.text_hash,
        extractor=success.extractor,
        length=success.length,
        validators=success.validators,
        inputs=success.inputs,
        screenshot_hash=success.screenshot and sha256(success.screenshot),
    )


def redirect(site, path, to, status=302, **headers):
    site.serve(path, "", status=status, headers={"Location": to, **headers})
