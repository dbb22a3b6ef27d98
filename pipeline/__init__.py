"""The logic of Tarazu: plain functions over Arrow and NumPy. Internal; see ARCHITECTURE.md."""
