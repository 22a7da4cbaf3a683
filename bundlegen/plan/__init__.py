"""Interface to wire layouts, copy steps and C names."""
