"""Templates are written as the host would write them. This adapts them to the enclave."""

import re
from pathlib import Path

SUPPORT = Path(__file__).with_name("support")
SERVICES_EDL = (SUPPORT / "services.edl").read_text()
SERVICE = re.compile(r"\b({})\b".format("|".join(re.findall(r"(\w+)\(", SERVICES_EDL))))
OTHER = {"host": "enclave", "enclave": "host"}


def served_by(side, text):
    """Both sides offer the shared functions, so the host's have other names."""
    return SERVICE.sub(r"host_\1", text) if side == "host" else text


def compiled_on(side, code):
    """An ocall takes no enclave id."""
    return re.sub(r"\(eid(, |(?=\)))", "(", code) if side == "enclave" else code


def declared_on(side, edl):
    """An ecall is public, which stands after its marks."""
    return re.sub(r"(?m)^(\[\w+\] )?(?=\w)", r"\1public ", edl) if side == "enclave" else edl
