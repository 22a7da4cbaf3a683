"""A report as text, JSON, DOT or a page. Each module has one function, `render`."""
