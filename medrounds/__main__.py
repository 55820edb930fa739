"""`python -m medrounds`: the command line, or with `--child` one of its own child processes."""

import sys

if sys.argv[1:2] == ["--child"]:
    from medrounds.background import child

    child.main(*sys.argv[2:])
else:
    from medrounds import cli

    cli.main()
