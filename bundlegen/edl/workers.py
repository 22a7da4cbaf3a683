"""Warnings about marked ecalls, from the enclave's configuration and its built file."""

from collections.abc import Iterator

from bundlegen.diagnostics import Code, Diagnostic, warning
from bundlegen.model.configuration import Configuration
from bundlegen.model.interface import Interface


def check_workers(
    interface: Interface, configuration: Configuration | None, thread_state: str | None
) -> Iterator[Diagnostic]:
    """`thread_state` is as in `eligibility.Facts`."""
    for function in interface.ecalls:
        if not function.marked or function.direct:
            continue
        if configuration and configuration.is_bound:
            yield warning(
                Code.TCS_CONFIGURATION,
                f"no worker runs `{function.name}`, since {configuration.path} has TCSPolicy 0",
                function.span,
                help="if no marked ecall needs its caller's thread, set TCSPolicy to 1, call "
                "bundlegen_set_max_workers, or set BUNDLEGEN_MAX_WORKERS",
            )
        elif configuration and configuration.has_one_tcs:
            yield warning(
                Code.TCS_CONFIGURATION,
                f"a worker for `{function.name}` takes the only TCS, since {configuration.path} "
                "has TCSNum 1, and every unmarked ecall has to end that worker first",
                function.span,
                help="raise TCSNum, if the enclave is safe with several threads inside",
            )
        if thread_state:
            yield warning(
                Code.THREAD_STATE,
                f"`{function.name}` may run on a worker, but {thread_state}",
                function.span,
                help="write `bundle(direct)`, unless this ecall needs nothing of its caller's "
                "thread; `bundlegen migrate -p` reads the sources to tell",
            )
