"""Applies edits to files of any language, shows them as diffs, and writes them."""
