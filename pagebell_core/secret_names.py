"""How a task refers to a secret of the worker, and which names suggest a credential."""

import re

SECRET_REFERENCE = re.compile(r"\$\{(PAGEBELL_SECRET_\w+)\}", re.ASCII)

_CREDENTIAL = re.compile(
    r"(?i)auth(?!or(?!i))|token|key(?!word)|secret|sess|sid\b|pass(?!eng)|pwd|[cx]srf|jwt|login|signature|cookie"
)


def names_a_credential(name: str) -> bool:
    """Whether a header, cookie or form field of this name says who asks, rather than what is asked for."""
    return _CREDENTIAL.search(name) is not None
