"""Writes EDL: prints the model, drafts bundles, and decides on and inserts marks."""
