"""The corpus as terms: packs of analyzed documents, and the passes that read them."""
