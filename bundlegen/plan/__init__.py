"""What crosses in each call, and how: frozen data, which a backend prints in its own language."""
