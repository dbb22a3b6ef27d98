"""Text to terms. Documents and queries go through the same analyzer."""
