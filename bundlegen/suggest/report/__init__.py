"""An analysis as text, JSON or SARIF."""
