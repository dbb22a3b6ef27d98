"""One module a section. Its `context` gives its template's values, or None to leave it out."""
