"""Telling an MLflow outage, which the next run makes up for, from an error that will recur."""

import re
import ssl
from dataclasses import dataclass

from subspacer.errors import describe

# MLflow passes on SQLite's and the HTTP client's errors as text.
_BUSY = re.compile(r"database is locked|too many (408|429|502|503|504) error responses")


@dataclass(frozen=True)
class Trouble:
    cause: str
    outage: bool

    @classmethod
    def of(cls, error: BaseException) -> Trouble:
        chain = [error]
        while (inner := chain[-1].__cause__ or chain[-1].__context__) and inner not in chain:
            chain.append(inner)
        # Around a network error, three libraries each repeat the URL. The innermost is the cause.
        network = any(type(link).__module__.startswith("requests.") for link in chain)
        unreachable = network and isinstance(chain[-1], OSError)
        if any(isinstance(link, ssl.SSLError) for link in chain):
            unreachable = False
        busy = any(_BUSY.search(str(link)) for link in chain)
        return cls(describe(chain[-1] if network else error), unreachable or busy)

    def note(self, *, registers: bool) -> str:
        """What the user is told."""
        model = ", and the model is not registered" if registers else ""
        if self.outage:
            return (
                f"MLflow is behind{model} ({self.cause}). "
                "Nothing is lost: run the same command to catch up."
            )
        return (
            f"MLflow could not record this study{model}: {self.cause.rstrip('.')}. "
            "The study and its model are saved, but MLflow will fail until that is put right "
            "or `tracking_uri` names another store."
        )
