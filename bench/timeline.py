"""The HTML report of long traces: its size, and how long it takes to open and to draw a frame."""

import resource
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

from tests.html.browser import CHROMIUM, Browser
from tests.html.traces import EVENTS_IN_LONG_STEP, write_long
from tests.support.paths import TRACECP
from tests.support.tracing import capture

FRAMES = 60
# Reading a pixel makes the browser finish the drawing.
FRAME = """{
    tracecp.timeline.zoom(1.22, 0.5);
    cancelAnimationFrame(tracecp.timeline.frame);
    tracecp.timeline.paint();
    for (const {surface} of tracecp.timeline.panels) surface.pen.getImageData(0, 0, 1, 1);
}"""


def page_cpu_seconds(browser: Browser) -> float:
    metrics = browser.send("Performance.getMetrics")["metrics"]
    return float(next(each["value"] for each in metrics if each["name"] == "ThreadTime"))


def frame_times(browser: Browser) -> str:
    """From the whole run down to a few events."""
    browser.press("0")
    times = []
    for _ in range(FRAMES):
        before = page_cpu_seconds(browser)
        browser.evaluate(FRAME)
        times.append(1000 * (page_cpu_seconds(browser) - before))
    times.sort()
    return f"{times[FRAMES // 2]:.1f}, {times[FRAMES * 95 // 100]:.1f}"


def cpu_seconds_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(browser: Browser, folder: Path, events: int) -> str:
    trace = write_long(folder / "trace.json", events // EVENTS_IN_LONG_STEP, jitter=True)
    page = folder / "report.html"
    before = cpu_seconds_of_children()
    subprocess.run([TRACECP, "report", trace, "-o", page], check=True, capture_output=True)
    writing = cpu_seconds_of_children() - before
    browser.send("Performance.enable")
    browser.open(page, width=1600, height=1000)
    opening = page_cpu_seconds(browser)
    alone = frame_times(browser)
    browser.press("r")
    browser.settle("tracecp.timeline.replay")
    frames = f"{alone} | {frame_times(browser)}"
    size = page.stat().st_size / 1e6
    return f"| {events:,} | {writing:.1f} | {size:.1f} | {opening:.1f} | {frames} |"


def main() -> None:
    if not CHROMIUM:
        print("Skipped: chromium is not installed.")
        return
    version = capture([CHROMIUM, "--version"]).stdout.split(" built")[0].strip()
    print(f"Synthetic PyTorch traces; {version}, drawing without a GPU, 1600 pixels wide.")
    print("Times are CPU time. Frames are the median and the 95th percentile over all zooms.\n")
    print("| Events | Writing, s | File, MB | Opening, s | Frame, ms | With a replay, ms |")
    print("|---:|---:|---:|---:|---:|---:|")
    for events in 100_000, 1_000_000, 3_000_000:
        with tempfile.TemporaryDirectory() as folder, closing(Browser()) as browser:
            print(measure(browser, Path(folder), events), flush=True)


if __name__ == "__main__":
    main()
