"""Preprocess and parse. Lark's types stop here."""
