"""String literals in the body of a bundle."""

import re


def c_string(content: bytes) -> str:
    # A question mark could start a trigraph.
    plain = re.compile(rb'[^ -~]|["\\?]')
    return '"' + plain.sub(lambda found: b"\\%03o" % found[0][0], content).decode() + '"'
