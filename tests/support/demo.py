"""`edgewatch demo` as a process of its own."""

import json
import os
import re
import subprocess

from tests.support.broker import wait_for
from tests.support.daemon import EDGEWATCH


class Demo:
    """Waits until the demo has printed its page's address. Its temporary files go to `folder/tmp`."""

    def __init__(self, folder, *arguments):
        self.out, self.err, self.temporary = folder / "out", folder / "err", folder / "tmp"
        self.temporary.mkdir()
        with self.out.open("w") as out, self.err.open("w") as err:
            environment = os.environ | {"TMPDIR": str(self.temporary)}
            self.process = subprocess.Popen(
                [*EDGEWATCH, "demo", *arguments], stdout=out, stderr=err, env=environment
            )

    def __enter__(self):
        self.url, self.address = self.says(r"(http://(\S+)/)").groups()
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def says(self, pattern):
        """Wait for this in the narration."""
        wait_for(
            lambda: re.search(pattern, self.err.read_text()) or self.process.poll() is not None, 120, pattern
        )
        found = re.search(pattern, self.err.read_text())
        assert found, self.err.read_text()
        return found

    @property
    def events(self):
        return [json.loads(line) for line in self.out.read_text().splitlines()]
