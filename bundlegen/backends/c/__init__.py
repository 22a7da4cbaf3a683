"""Prints a plan as C."""
