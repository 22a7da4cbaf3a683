"""Small edits that turn legacy EDL into marked EDL."""
