"""The browsers for the tests of the pages. As a program, it says if there is no Chromium; `--install` fetches one."""

import shutil
import subprocess
import sys
from pathlib import Path

NO_BROWSER = (
    "The tests of the pages are skipped, because no Chromium was found. Install your system's package "
    "(`apt install chromium`), or run `.venv/bin/playwright install --with-deps chromium`."
)


NO_FIREFOX = "The tests in Firefox are skipped. Install Firefox, and put geckodriver on the PATH."

# Firefox looks up no host, and so asks nothing of the network. The tests use only files and 127.0.0.1.
_OFFLINE = {
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.proxy.type": 0,
}


class FirefoxPage:
    """The system's Firefox, with those methods of Playwright's page that the journeys use.

    Playwright's own channel for it sends a command that Firefox ESR lacks, so Selenium drives it.
    """

    def __init__(self, firefox, geckodriver):
        from selenium import webdriver

        options = webdriver.FirefoxOptions()
        options.binary_location = firefox
        options.add_argument("-headless")
        for name, value in _OFFLINE.items():
            options.set_preference(name, value)
        # Given both paths, Selenium downloads nothing.
        self._driver = webdriver.Firefox(options, webdriver.FirefoxService(geckodriver))
        self._driver.set_window_size(1280, 720)
        self._driver.set_script_timeout(120)
        self.goto, self.reload, self.close = self._driver.get, self._driver.refresh, self._driver.quit

    def evaluate(self, function, argument=None):
        return self._driver.execute_script(f"return ({function})(arguments[0])", argument)

    def wait_for_selector(self, selector):
        from selenium.webdriver.support.wait import WebDriverWait

        return WebDriverWait(self._driver, 60, 0.05).until(lambda driver: driver.find_element("css selector", selector))

    def click(self, selector):
        self.wait_for_selector(selector).click()

    def fill(self, selector, text):
        self.wait_for_selector(selector).clear()
        self.wait_for_selector(selector).send_keys(text)


def system_chromium():
    for name in "chromium", "chromium-browser", "google-chrome":
        if path := shutil.which(name):
            return path
    return None


def find_chromium(playwright):
    """Return the path of the system's Chromium, or else of Playwright's own, or else None."""
    own = playwright.chromium.executable_path
    return system_chromium() or (own if Path(own).exists() else None)


def has_chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        return find_chromium(playwright) is not None


if __name__ == "__main__" and not has_chromium():
    if "--install" in sys.argv:
        subprocess.run([sys.executable, "-m", "playwright", "install", "--no-shell", "chromium"], check=False)
    else:
        sys.stderr.write(NO_BROWSER + "\n")
