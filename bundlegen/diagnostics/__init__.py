"""Spans, codes and renderers."""
