"""The page of `brine --web`, in Chromium. tests/full/page sets it up."""

import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Page, expect, sync_playwright

BRINE, DEMO, WORK = map(Path, sys.argv[1:])
MARKUP = """</pre></details><img src=x onerror="document.title='run'"><script>document.title='run'</script>&amp;"""
PHONE, DESK = {"width": 360, "height": 740}, {"width": 1000, "height": 700}


@contextmanager
def serving(page: Page, command: list) -> Iterator[str]:
    """Opens the URL that the command prints, and gives all that it has printed until then."""
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            printed = ""
            while not (url := re.search(r"http://\S+", printed)):
                line = server.stdout.readline()
                assert line, printed
                printed += line
            page.goto(url[0])
            yield printed
            page.goto("about:blank")
        finally:
            server.terminate()
            server.stdout.read()
    assert server.returncode == 0


def fits_a_phone(page: Page) -> None:
    page.set_viewport_size(PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"], page.url
    page.set_viewport_size(DESK)


def stays_text(page: Page, within: str) -> None:
    expect(page.locator(within).first).to_contain_text("<img src=x onerror=")
    assert page.title().startswith("brine") and page.locator("img").count() == 0
    fits_a_phone(page)


def check_empty(page: Page) -> None:
    (WORK / "master").write_text(json.dumps({"root_dir": str(WORK)}))
    (WORK / "roster").write_text("")
    with serving(page, [BRINE, "-c", WORK, "--web"]):
        expect(page.locator("#hosts")).to_contain_text("There are none.")
        expect(page.locator("#jobs")).to_contain_text("None is on record.")
        fits_a_phone(page)


def check_a_thousand_jobs(page: Page) -> None:
    (WORK / "roster").write_text("gone: {host: 127.0.0.1, port: 1}")
    for number in range(1000):
        subprocess.run([BRINE, "-c", WORK, "gone", "test.echo", f"job-{number}-{'long' * 30}"], capture_output=True, check=False)
    with serving(page, [BRINE, "-c", WORK, "--web"]):
        expect(page.locator("#jobs h2")).to_have_text("Jobs (1000)")
        expect(page.locator("#jobs li").first).to_contain_text("job-999-")
        fits_a_phone(page)
        for _ in range(19):
            page.get_by_role("link", name="Older").click()
        expect(page.locator("#jobs li").last).to_contain_text("job-0-")
        expect(page.get_by_role("link", name="Older")).to_have_count(0)
        page.get_by_text("job-0-").click()
        expect(page.locator("body")).to_contain_text("refused")
        fits_a_phone(page)


def check_demo(page: Page) -> None:
    with serving(page, [DEMO, "--watch"]) as printed:
        folder = Path(re.search(r"SALT_CONFIG_DIR=(.*)", printed)[1])
        expect(page.locator("#hosts li", has_text="present")).to_have_count(3)
        expect(page.locator("#hosts li", has_text="web1")).to_contain_text("was changed")
        expect(page.locator("#events")).to_contain_text("salt/beacon/web1/inotify/")
        reactions = page.locator("#jobs li", has_text="the reaction reactor/mend.sls:1")
        expect(reactions).to_have_count(1)
        if picture := os.environ.get("PICTURE"):
            page.screenshot(path=picture, full_page=True)
        reactions.get_by_role("link").click()
        expect(page.locator("pre span.red").first).to_have_text("-workers = 1")
        page.go_back()

        # All of this must show without a reload.
        (folder / "hosts/web2/site/site.conf").write_text(MARKUP + "\n")
        expect(reactions).to_have_count(2)
        (folder / "markup").write_text(MARKUP)
        for words in (["event.send", MARKUP], ["file.read", folder / "markup"]):
            subprocess.run([BRINE, "-c", folder, "db1", *words], check=True, stdout=subprocess.DEVNULL)
        expect(page.locator("#jobs li").first).to_contain_text("file.read")
        page.locator("#events summary").first.click()
        stays_text(page, "#events details[open] pre")
        stays_text(page, "#events summary:has-text('img')")
        for job in (reactions.first, page.locator("#jobs li").first):
            job.get_by_role("link").click()
            stays_text(page, "section:has(pre)")
            page.go_back()
    assert not folder.exists()


with sync_playwright() as playwright:
    tab = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(viewport=DESK)
    requests, complaints = [], []
    tab.on("request", lambda request: requests.append(request.url))
    tab.on("console", lambda message: complaints.append(message.text))
    tab.on("pageerror", complaints.append)
    expect.set_options(timeout=30_000)
    for check in (check_empty, check_a_thousand_jobs, check_demo):
        check(tab)
        print(f"{check.__name__}: passed")
    assert all(url.startswith("http://127.0.0.1:") for url in requests) and not complaints, (requests, complaints)
