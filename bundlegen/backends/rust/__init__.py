"""Rust bindings over the generated C."""
