"""Traces of enclave calls, and their analysis."""


class TraceError(Exception):
    """A trace cannot be recorded or read. The message is for the user."""
