"""Drives headless Chromium through its DevTools pipe."""

import base64
import fcntl
import itertools
import json
import os
import select
import shutil
import subprocess
import tempfile

NAMES = (os.environ.get("TRACECP_TEST_BROWSER", ""), "chromium", "google-chrome")
CHROMIUM = next(filter(None, map(shutil.which, NAMES)), None)
PATIENCE_S = 180
KEY_CODES = {"Tab": 9, "Enter": 13, "Escape": 27, " ": 32}
CONTROL = 2
FLAGS = (
    "--headless",
    "--remote-debugging-pipe",
    "--no-sandbox",  # it cannot be had as root or in a container, and the pages are our own
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-proxy-server",
)


def high_pipe():
    """Above the descriptors 3 and 4, to which Chromium wants its ends moved."""
    ends = os.pipe()
    moved = [fcntl.fcntl(end, fcntl.F_DUPFD_CLOEXEC, 10) for end in ends]
    for end in ends:
        os.close(end)
    return moved


class Browser:
    """One tab. `problems` and `requests` collect what the page has logged and fetched."""

    def __init__(self):
        self.profile = tempfile.TemporaryDirectory(
            prefix="tracecp-browser-", ignore_cleanup_errors=True
        )
        (commands, self.to_browser), (self.from_browser, replies) = high_pipe(), high_pipe()
        move_pipes = f'exec "$@" 3<&{commands} 4>&{replies}'
        command = [CHROMIUM, *FLAGS, f"--user-data-dir={self.profile.name}"]
        self.process = subprocess.Popen(
            ["bash", "-c", move_pipes, "bash", *command],
            pass_fds=(commands, replies),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env={**os.environ, "HOME": self.profile.name},
        )
        os.close(commands)
        os.close(replies)
        self.ids, self.unread, self.session = itertools.count(1), b"", {}
        self.problems, self.requests, self.loaded = [], [], False
        target = self.send("Target.createTarget", url="about:blank")
        self.session = self.send("Target.attachToTarget", **target, flatten=True)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.send(f"{domain}.enable")

    def close(self):
        """Chromium ends when its pipe does."""
        os.close(self.to_browser)
        try:
            self.process.wait(30)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()
        os.close(self.from_browser)
        self.profile.cleanup()

    def receive(self):
        while b"\0" not in self.unread:
            if not select.select([self.from_browser], [], [], PATIENCE_S)[0]:
                raise TimeoutError("Chromium does not answer")
            if not (more := os.read(self.from_browser, 1 << 20)):
                raise EOFError(f"{CHROMIUM} has ended")
            self.unread += more
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        method, details = message.get("method"), message.get("params")
        if method in ("Runtime.exceptionThrown", "Runtime.consoleAPICalled"):
            self.problems.append(details)
        elif method == "Log.entryAdded" and details["entry"]["level"] in ("warning", "error"):
            self.problems.append(details["entry"])
        elif method == "Network.requestWillBeSent":
            self.requests.append(details["request"]["url"])
        self.loaded |= method == "Page.loadEventFired"
        return message

    def send(self, method, **params):
        command = {"id": next(self.ids), "method": method, "params": params, **self.session}
        with open(self.to_browser, "wb", closefd=False) as pipe:
            pipe.write(json.dumps(command).encode() + b"\0")
        while (reply := self.receive()).get("id") != command["id"]:
            pass
        if "error" in reply:
            raise RuntimeError(f"{method}: {reply['error']}")
        return reply["result"]

    def evaluate(self, expression):
        reply = self.send(
            "Runtime.evaluate", expression=expression, awaitPromise=True, returnByValue=True
        )
        if "exceptionDetails" in reply:
            raise RuntimeError(f"{expression}: {reply['exceptionDetails']} {self.problems}")
        return reply["result"].get("value")

    def settle(self, condition="true"):
        """Waits until the page is ready, the condition holds and a frame has been drawn."""
        self.evaluate(f"""(async () => {{
            await tracecp.ready;
            do await new Promise(requestAnimationFrame); while (!({condition}));
            await new Promise(requestAnimationFrame);
        }})()""")

    def open(self, path, scheme="light", width=1280, height=900):
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.send("Emulation.setDeviceMetricsOverride", **size)
        preference = {"name": "prefers-color-scheme", "value": scheme}
        self.send("Emulation.setEmulatedMedia", features=[preference])
        self.problems, self.requests, self.loaded = [], [], False
        self.send("Page.navigate", url=path.as_uri())
        while not self.loaded:
            self.receive()
        self.settle()

    def texts(self, selector):
        found = f"[...document.querySelectorAll({json.dumps(selector)})].map(e => e.textContent)"
        return [text.replace("\N{NO-BREAK SPACE}", " ") for text in self.evaluate(found)]

    def text(self, selector):
        (text,) = self.texts(selector)
        return text

    def mouse(self, kind, x, y, **more):
        self.send("Input.dispatchMouseEvent", type=kind, x=x, y=y, **more)

    def drag(self, start, end):
        left = {"button": "left", "clickCount": 1}
        self.mouse("mousePressed", *start, **left)
        self.mouse("mouseMoved", *end, button="left", buttons=1)
        self.mouse("mouseReleased", *end, **left)
        self.settle()

    def centre_of(self, selector, index=0):
        return self.evaluate(f"""{{
            const element = document.querySelectorAll({json.dumps(selector)})[{index}];
            element.scrollIntoView({{block: "nearest"}});
            const box = element.getBoundingClientRect();
            [box.left + box.width / 2, box.top + box.height / 2];
        }}""")

    def click(self, selector, index=0):
        point = self.centre_of(selector, index)
        self.drag(point, point)

    def press(self, *keys):
        for key in keys:
            text = {"Enter": "\r"}.get(key, key if len(key) == 1 else "")
            event = {"key": key, "windowsVirtualKeyCode": KEY_CODES.get(key, 0)}
            self.send("Input.dispatchKeyEvent", type="keyDown", text=text, **event)
            self.send("Input.dispatchKeyEvent", type="keyUp", **event)
        self.settle()

    def screenshot(self, path):
        path.write_bytes(base64.b64decode(self.send("Page.captureScreenshot")["data"]))
