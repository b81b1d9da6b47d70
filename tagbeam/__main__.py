import sys

from tagbeam.cli.main import main

sys.exit(main())
