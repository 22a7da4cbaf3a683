"""bundlegen: an EDL compiler whose marked calls cross into an SGX enclave without transitions."""

__all__ = ["__version__"]

__version__ = "0.1.0"
