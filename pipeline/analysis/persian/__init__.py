"""Persian. Each version of the rules is a module, and a released one never changes."""
