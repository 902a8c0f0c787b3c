"""Headless Chromium under Selenium, with what the report's tests ask of a page."""

import json
import os
import shutil
from pathlib import Path

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

from support import TIMEOUT

# Selenium must fetch no driver, and report to nobody.
os.environ.update(SE_OFFLINE="true", SE_AVOID_STATS="true")

# The sandbox cannot start as root or in a container, and the only pages are the tests' own.
FLAGS = "--headless --no-sandbox --disable-gpu --disable-dev-shm-usage --remote-debugging-pipe"
FLAGS += " --disable-background-networking --disable-component-update --disable-extensions"


class Browser(webdriver.Chrome):
    """Skips the test where Chromium or its driver is missing."""

    def __init__(self):
        program, driver = shutil.which("chromium"), shutil.which("chromedriver")
        if program is None or driver is None:
            pytest.skip("there is no chromium, or no chromedriver")
        options = webdriver.ChromeOptions()
        options.binary_location = program
        options.arguments.extend(FLAGS.split())
        options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
        super().__init__(options, webdriver.ChromeService(driver))
        size = {"width": 1366, "height": 700, "deviceScaleFactor": 1, "mobile": False}
        self.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)

    def open(self, path):
        self.get(Path(path).resolve().as_uri())

    def run(self, expression):
        return self.execute_script(f"return {expression}")

    def wait_for(self, condition):
        WebDriverWait(self, TIMEOUT, poll_frequency=0.02).until(lambda _: condition())

    def element(self, selector):
        return self.find_element(By.CSS_SELECTOR, selector)

    def each(self, selector, expression):
        """The expression's value for each `node` that the selector matches."""
        nodes = f"[...document.querySelectorAll({json.dumps(selector)})]"
        return self.run(f"{nodes}.map((node) => {expression})")

    def texts(self, selector):
        """Of the visible elements."""
        texts = self.each(selector, "node.checkVisibility() ? node.innerText : null")
        return [text for text in texts if text is not None]

    def centre(self, selector):
        box = self.each(selector, "node.getBoundingClientRect().toJSON()")[0]
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    def click(self, selector):
        self.element(selector).click()

    def click_at(self, x, y):
        actions = webdriver.ActionChains(self, duration=0)
        actions.w3c_actions.pointer_action.move_to_location(x, y).click()
        actions.perform()

    def press(self, *keys):
        webdriver.ActionChains(self).send_keys(*keys).perform()

    def download(self, selector, name):
        """Clicks, and gives the file of that name which this saves in the current folder."""
        path = Path.cwd() / name
        assert not path.exists()
        saving = {"behavior": "allow", "downloadPath": str(path.parent)}
        self.execute_cdp_cmd("Browser.setDownloadBehavior", saving)
        self.click(selector)
        self.wait_for(lambda: path.exists() and path.stat().st_size > 0)
        return path

    def take_problems(self):
        """Script errors, complaints, dialogs, and requests for anything but the page itself."""
        events = [json.loads(entry["message"])["message"] for entry in self.get_log("performance")]
        return self.get_log("browser") + [
            event
            for event in events
            if event["method"] == "Page.javascriptDialogOpening"
            or (
                event["method"] == "Network.requestWillBeSent"
                and not event["params"]["request"]["url"].startswith("data:")
                and event["params"]["type"] != "Document"
            )
        ]
