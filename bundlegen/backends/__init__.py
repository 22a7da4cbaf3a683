"""From a plan or an interface to the text of files."""
