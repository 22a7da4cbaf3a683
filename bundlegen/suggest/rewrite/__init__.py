"""The text of fixes. Nothing here decides whether a fix is safe."""
