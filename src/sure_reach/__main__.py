import sys

from sure_reach.cli.main import main

sys.exit(main())
