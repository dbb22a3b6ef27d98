"""One module a command, each with `execute(args)`. Their arguments are in ../arguments.py."""
