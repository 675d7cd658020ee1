"""Remakes docs/img/page.png from the running demo: python -m tests.demo.screenshot"""

from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.browser import chromium, visit
from tests.support.demo import Demo

PICTURE = Path(__file__).parents[2] / "docs/img/page.png"

if __name__ == "__main__":
    with TemporaryDirectory() as folder, Demo(Path(folder)) as demo:
        demo.says("That is the faulty sensor")
        screen = {"width": 1160, "height": 900}
        with chromium() as browser, visit(browser, demo.url, screen, device_scale_factor=1.5) as page:
            page.wait_for_selector(".edge.changed", state="attached")
            row = page.locator("tbody tr").nth(3).bounding_box()
            page.screenshot(path=PICTURE, full_page=True, clip=screen | {"x": 0, "y": 0, "height": row["y"]})
