"""Runs clang on the sources, and reads what it prints."""
