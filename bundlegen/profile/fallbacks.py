"""Why marked calls took a transition, as the runtime told the tracer."""

import sqlite3
from collections import Counter, defaultdict
from collections.abc import Mapping

from bundlegen.profile.catalogue import Callee
from bundlegen.profile.schema import Reason, Route

# A few words for each reason, and then what it means. None stands for a missing one.
WORDING: dict[Reason | None, tuple[str, str]] = {
    Reason.NO_CPU: ("no idle CPU", "A worker needs a CPU beside those of its callers."),
    Reason.NO_TCS: ("no free TCS", "A worker needs a TCS of its own. Raise TCSNum."),
    Reason.TOO_RARE: (
        "too rare",
        "The enclave's marked calls in that direction came too far apart to repay a worker.",
    ),
    Reason.TOO_LONG: (
        "too long",
        "The enclave's marked calls in that direction worked for so long that a worker would "
        "have gained little.",
    ),
    Reason.TOO_LARGE: (
        "too large",
        "Moving the call's buffers to a worker's CPU would have cost more than a transition.",
    ),
    Reason.NOT_TUNED: (
        "starting or ending",
        "The runtime measures calls for at least a millisecond before it starts a worker, and "
        "starts none while the enclave is being destroyed.",
    ),
    Reason.NOT_TAKEN: (
        "no worker took it",
        "The runtime wanted a worker, but it was waking, busy or off its CPU. An ocall also stays "
        "on its thread when deferred ocalls wait before it, or when that thread is new to its "
        "mailbox.",
    ),
    Reason.RESTING: (
        "workers were paused",
        "Waking them had cost more than they saved, as when other programs keep the CPUs busy.",
    ),
    Reason.SETTINGS: (
        "the settings",
        "The mode `direct`, the limit on workers or `bundlegen verify` allowed no worker.",
    ),
    Reason.BOUND_TCS: (
        "each TCS is bound to a thread",
        "With TCSPolicy 0, ecalls get a worker only if BUNDLEGEN_MAX_WORKERS is set.",
    ),
    Reason.SHARED_ENCLAVE: (
        "the enclave is shared",
        "Another process or another set of stubs may call the enclave, and need its TCSs.",
    ),
    Reason.NO_MAILBOX: ("no free mailbox", "Other threads had all the mailboxes for workers."),
    Reason.NO_THREAD: ("no thread", "The system had no thread or no memory for a worker."),
    None: (
        "not recorded",
        "The trace, or the program's stubs, came from a bundlegen that records no reasons.",
    ),
}


def count_fallbacks(
    database: sqlite3.Connection, callees: Mapping[int, Callee]
) -> dict[Callee, Counter[Reason | None]]:
    counts: dict[Callee, Counter[Reason | None]] = defaultdict(Counter)
    for function, reason, count in database.execute(
        """SELECT function, reason, count(*) FROM calls
        WHERE path = ? AND end_ns IS NOT NULL GROUP BY function, reason""",
        (Route.FALLBACK,),
    ):
        counts[callees[function]][None if reason is None else Reason(reason)] += count
    return counts
