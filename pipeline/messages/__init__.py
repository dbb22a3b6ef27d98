"""What users read: errors, counts in words, and text that is safe on a terminal."""
