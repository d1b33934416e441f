"""Drives headless Chromium through its debugging pipe, with real mouse and key events."""
import base64
import json
import os
import subprocess


class Browser:
    def __init__(self, profile):
        self.process = subprocess.Popen(
            ["timeout", "120", "sh", "-c", 'exec chromium "$@" 3<&0 4>&1 >/dev/null', "sh",
             "--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage",
             "--disable-background-networking", "--disable-component-update", "--no-first-run",
             "--host-resolver-rules=MAP * ~NOTFOUND", "--no-proxy-server",
             "--window-size=1300,900", "--remote-debugging-pipe", f"--user-data-dir={profile}"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, bufsize=0)
        self.pending, self.number, self.session, self.notices = b"", 0, {}, []
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Network"):
            self.call(domain + ".enable")

    def receive(self):
        while b"\0" not in self.pending:
            more = os.read(self.process.stdout.fileno(), 1 << 20)
            assert more, "Chromium has gone"
            self.pending += more
        text, _, self.pending = self.pending.partition(b"\0")
        message = json.loads(text)
        self.notices.append(message)
        return message

    def call(self, method, **parameters):
        self.number += 1
        self.process.stdin.write(json.dumps(
            {"id": self.number, "method": method, "params": parameters, **self.session}
        ).encode() + b"\0")
        while (message := self.receive()).get("id") != self.number:
            pass
        return message["result"]

    def seen(self, method):
        return [each["params"] for each in self.notices if each.get("method") == method]

    def open(self, path):
        self.notices.clear()
        self.go("about:blank")
        self.go(path.as_uri())

    def go(self, url):
        loads = len(self.seen("Page.loadEventFired"))
        self.call("Page.navigate", url=url)
        while len(self.seen("Page.loadEventFired")) == loads:
            self.receive()

    def value(self, expression):
        """After the page has had a frame to draw in."""
        result = self.call("Runtime.evaluate", awaitPromise=True, returnByValue=True, expression=(
            f"new Promise(requestAnimationFrame).then(() => {expression})"))
        assert "exceptionDetails" not in result, result
        return result["result"].get("value")

    def mouse(self, kind, place, **more):
        self.call("Input.dispatchMouseEvent", type=kind, x=place[0], y=place[1], **more)

    def click(self, place, count=1):
        for kind in ("mousePressed", "mouseReleased"):
            self.mouse(kind, place, button="left", clickCount=count)

    def press(self, *keys, **more):
        for key in keys:
            self.call("Input.dispatchKeyEvent", type="keyDown", key=key, **more)

    def screenshot(self, path):
        path.write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))

    def close(self):
        self.session = {}
        self.call("Browser.close")
        self.process.communicate()
