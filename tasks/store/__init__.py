"""The output folder: its lock, its stage outputs and its published builds."""
