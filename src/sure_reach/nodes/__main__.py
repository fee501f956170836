"""`python -m sure_reach.nodes NAME [--ros-args ...]` runs a node as its executable does."""

import sys

from sure_reach.nodes.start import main

if len(sys.argv) < 2:
    sys.exit(__doc__)
sys.exit(main(sys.argv.pop(1)))
