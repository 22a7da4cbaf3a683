"""Hints and fixes from source."""
