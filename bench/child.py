"""One peer's run of one job, in a process of its own: `python -m bench.child FOLDER`.

FOLDER holds the table and the pickled request, and gets the pickled reply.
"""

import os
import pickle
import re
import sys
import time
from pathlib import Path

from bench.peers import PEERS


def peak_rss_bytes(process: str) -> int:
    """Sums a process tree, for Spark's JVM. Unlike ru_maxrss, VmHWM starts afresh at exec."""
    own = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process}/status").read_text())
    children = Path(f"/proc/{process}/task/{process}/children").read_text().split()
    return (int(own[1]) * 1024 if own else 0) + sum(map(peak_rss_bytes, children))


def main(folder: Path) -> None:
    peer, job, warm_up_table = pickle.loads((folder / "request").read_bytes())
    work = PEERS[peer].start()
    if warm_up_table:
        work(job, warm_up_table)
        os.sync()
    start = time.perf_counter()
    rows = work(job, str(folder / "table"))
    seconds = time.perf_counter() - start
    (folder / "reply").write_bytes(pickle.dumps((seconds, peak_rss_bytes(str(os.getpid())), rows)))


if __name__ == "__main__":
    try:
        main(Path(sys.argv[1]))
    except Exception as error:
        # Engines log to standard error, so the cause goes where it can be told from that.
        print(type(error).__name__, error)
        raise
