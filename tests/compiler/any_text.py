"""What must hold of any text, for the property tests and the fuzzer."""

from bundlegen.backends.c.edger8r.lower import render_edl
from bundlegen.backends.c.files import Request, generate
from bundlegen.diagnostics import has_errors
from bundlegen.diagnostics.render import render_text
from bundlegen.model.compilable import check_compilable
from bundlegen.model.lints import Policy, review
from bundlegen.model.load import Options, load
from bundlegen.plan.names import check_names


def compile_text(text):
    """The generated files by name, or None after errors. Nothing may raise."""
    options = Options(overlays={"any.edl": text})
    loaded = load("any.edl", options)
    partial = loaded.partial
    more = [*check_compilable(partial), *check_names(partial)] if partial else []
    diagnostics = review(loaded, options, Policy(["all"]), more)
    render_text(diagnostics)
    assert loaded.interface or has_errors(diagnostics)
    if has_errors(diagnostics) or not any(ecall.public for ecall in loaded.interface.ecalls):
        return None
    render_edl(loaded.interface)
    return {name: text for (_, name), text in generate(loaded.interface, Request()).items()}
