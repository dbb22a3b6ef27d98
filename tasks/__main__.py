"""`python -m tasks` is the `tarazu` command."""

import sys

from tarazu.tasks.cli import main

if __name__ == "__main__":
    sys.exit(main())
