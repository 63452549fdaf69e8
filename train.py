"""`python train.py ARGS` is `lsinet train ARGS`.

With no arguments it trains Mandl's 3800 → 50 → 20 → 70 network on the demo's synthetic records.
"""

import sys

from lsinet.cli import main

if __name__ == "__main__":
    main(
        ["train", *sys.argv[1:]] if sys.argv[1:] else ["demo", "--config", "mandl", "--out", "demo"], "lsinet"
    )
