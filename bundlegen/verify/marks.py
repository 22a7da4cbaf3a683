"""Switches a built program's marks on and off. runtime/host/verify.h is the other half."""

import tempfile
import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, NamedTuple

from bundlegen.verify import NoVerdict
from bundlegen.verify.outcome import Outcome, ending, observe
from bundlegen.verify.running import Command

GRAPHS = "bundlegen_graph"  # stands for all graphs

_FLAGS = ("direct", "bundle", "memoize", "defer", "lazy")  # in the order of Function's fields

# These would take the choice of workers and hits from us, or record every run.
_OVERRIDDEN = ("BUNDLEGEN_VERIFY_", "BUNDLEGEN_MODE", "BUNDLEGEN_MAX_WORKERS", "BUNDLEGEN_TRACE")


class Use(NamedTuple):
    """One thing that a function's mark allows: to run on a worker, to take hits, or to wait."""

    name: str
    of: Literal["worker", "hit", "defer", "lazy"]


@dataclass(frozen=True)
class Setting:
    """How the marks act in one run. By default they are idle."""

    uses: tuple[Use, ...] = ()
    is_mixed: bool = False  # only about half of each function's calls go to a worker
    is_delayed: bool = False  # calls are delayed instead of going to a worker
    repeats_hits: bool = False  # each hit runs the function again, to find stale entries


@dataclass(frozen=True)
class Function:
    name: str
    kind: str  # ecall or ocall
    is_direct: bool = False
    is_bundle: bool = False
    is_memoized: bool = False
    is_deferred: bool = False
    is_lazy: bool = False

    @property
    def uses(self) -> list[Use]:
        uses = [] if self.is_direct else [Use(self.name, "worker")]
        if self.is_deferred:  # the runtime has one switch for workers and queues
            uses = [Use(self.name, "defer")]
        if self.is_lazy:  # and one for hits and laziness
            return [*uses, Use(self.name, "lazy")]
        return [*uses, Use(self.name, "hit")] if self.is_memoized else uses


@dataclass
class Log:
    """What the runtime has said, in all runs so far."""

    functions: dict[str, Function] = field(default_factory=dict)
    reached: set[str] = field(default_factory=set)
    stale: set[str] = field(default_factory=set)
    used: set[Use] = field(default_factory=set)
    idle_progress: int = 0  # the most `progress` lines of an idle run; each stands for 128 calls

    def read(self, text: str) -> None:
        for words in map(str.split, text.splitlines()):
            match words:
                case ["ecall" | "ocall" as kind, name, *marks]:
                    flags = (word in marks for word in _FLAGS)
                    self._add(Function(name, kind, *flags))
                case ["reached", name]:
                    self.reached.add(name)
                    if name == GRAPHS:
                        self._add(Function(GRAPHS, "ecall"))
                case ["stale", name]:
                    self.stale.add(name)
                case ["worker", name]:
                    is_deferred = name in self.functions and self.functions[name].is_deferred
                    self.used.add(Use(name, "defer" if is_deferred else "worker"))
                case ["hit", name]:
                    is_lazy = name in self.functions and self.functions[name].is_lazy
                    self.used.add(Use(name, "lazy" if is_lazy else "hit"))

    def _add(self, function: Function) -> None:
        # The runtime goes by name, so functions of one name in several enclaves count as one.
        known = self.functions.get(function.name, function)
        self.functions[function.name] = replace(
            known,
            is_direct=known.is_direct and function.is_direct,
            is_memoized=known.is_memoized or function.is_memoized,
            is_deferred=known.is_deferred or function.is_deferred,
            is_lazy=known.is_lazy or function.is_lazy,
        )


def observe_with(
    setting: Setting, command: Command, check: Command | None, timeout: float, log: Log
) -> Outcome:
    """Raises NoVerdict if the marks only make the run too slow for its limit."""
    with tempfile.NamedTemporaryFile(prefix="bundlegen-", suffix=".log") as file:
        env = _environment(setting, command.env, file.name)
        outcome = observe(replace(command, env=env), check, timeout)
        text = Path(file.name).read_text(errors="replace")
        was_calling = time.time() - Path(file.name).stat().st_mtime < timeout / 4
    log.read(text)
    progress = text.splitlines().count("progress")
    if not setting.uses:
        log.idle_progress = max(log.idle_progress, progress)
    # An endless loop of calls is still calling too, but it has made more than an idle run does.
    is_slow = outcome.run.status is None and was_calling and 0 < progress <= 2 * log.idle_progress
    if is_slow and setting.uses and not setting.is_delayed:
        raise NoVerdict(
            f"a run with the marks in use gave {ending(outcome.run)}, but was still making calls. "
            "Forced workers are slow on a busy machine: raise --timeout, or shorten the workload."
        )
    return outcome


def _environment(setting: Setting, given: Mapping[str, str], log_path: str) -> dict[str, str]:
    env = {name: value for name, value in given.items() if not name.startswith(_OVERRIDDEN)}
    env["BUNDLEGEN_VERIFY_LOG"] = log_path
    for variable, kinds in (("WORKERS", ("worker", "defer")), ("HITS", ("hit", "lazy"))):
        env[f"BUNDLEGEN_VERIFY_{variable}"] = ",".join(
            u.name for u in setting.uses if u.of in kinds
        )
    switches = {
        "BUNDLEGEN_VERIFY_MIXED": setting.is_mixed,
        "BUNDLEGEN_VERIFY_DELAYED": setting.is_delayed,
        "BUNDLEGEN_VERIFY_CACHE": setting.repeats_hits,
    }
    return env | {name: "1" for name, is_on in switches.items() if is_on}
