"""A polite crawler that resumes, and keeps its corpus fresh."""
