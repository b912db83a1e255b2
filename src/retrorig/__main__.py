import sys

from retrorig.cli.main import main

sys.exit(main())
