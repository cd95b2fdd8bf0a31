"""Finding a Chromium for the tests of the pages. As a program, it says if there is none; `--install` fetches one."""

import shutil
import subprocess
import sys
from pathlib import Path

NO_BROWSER = (
    "The tests of the pages are skipped, because no Chromium was found. Install your system's package "
    "(`apt install chromium`), or run `.venv/bin/playwright install --with-deps chromium`."
)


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
