"""`python -m vpt`."""

from vpt.cli import main

raise SystemExit(main())
