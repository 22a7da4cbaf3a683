"""Syntax tree to checked interface: imports, ids, rules, lints and bundle typing."""
