"""The command, whose workers stop after one batch of bars until the file `go` exists."""

import time
from pathlib import Path

from generator.cli import main
from generator.pipeline.site_files import Batch

usual_call, go = Batch.call, Path("go").absolute()


def held_call(batch, writer):
    render, arguments, keywords = usual_call(batch, writer)

    def held(*arguments):
        while not go.exists():
            time.sleep(0.01)
        return render(*arguments)

    return held if batch.rows.start else render, arguments, keywords


Batch.call = held_call
main()
