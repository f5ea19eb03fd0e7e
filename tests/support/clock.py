"""`python clock.py FILE ARGUMENTS` is trainguard on the day that `set_day(FILE, day)` chose."""

import sys
from pathlib import Path

from trainguard import config
from trainguard.cli.main import main


def set_day(day_file, day):
    """In one step, as a link to the day."""
    day_file.with_suffix(".new").symlink_to(day)
    day_file.with_suffix(".new").replace(day_file)


def program(day_file):
    return (sys.executable, "-P", __file__, str(day_file))


if __name__ == "__main__":
    day_file = Path(sys.argv.pop(1))
    config.today = lambda: day_file.readlink().name
    main()
