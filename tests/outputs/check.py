"""Gives each of brine's outputs to the kind of program that will read it. tests/full/outputs sets it up."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import jsonschema
from playwright.sync_api import sync_playwright

BRINE, WORK, SCHEMAS = map(Path, sys.argv[1:])
JUNIT = [SCHEMAS / "JUnit-Schema/JUnit.xsd",
         SCHEMAS / "xunit-plugin/src/main/resources/org/jenkinsci/plugins/xunit/types/model/xsd/junit-10.xsd"]
SARIF = SCHEMAS / "sarif-spec/sarif-2.1/schema/sarif-schema-2.1.0.json"
MARKUP = """</pre><img src=x onerror="document.title='run'"><script>document.title='run'</script>]]>&amp;\\"""
STATES = {
    "calm": "test.nop",
    "/etc/motd": {"file.managed": [{"contents": MARKUP}]},
    "slow": {"cmd.run": [{"name": "sleep 0.5; printf '\\033[2J\\001\\377'"}, {"require": ["calm"]}]},
    MARKUP: {"test.fail_without_changes": [{"onchanges": ["slow"]}]},
}


def brine(status: int, *words: str) -> str:
    done = subprocess.run([BRINE, "-c", WORK, *words], cwd=WORK, capture_output=True, text=True, check=False)
    assert done.returncode == status, (words, done)
    return done.stdout


def set_up() -> None:
    master = {"root_dir": str(WORK), "file_roots": {"base": [str(WORK / "my salt")]}, "borrow_salt": False,
              "ssh_options": [f"UserKnownHostsFile={WORK}/known_hosts"]}
    (WORK / "master").write_text(json.dumps(master))
    with (WORK / "roster").open("a") as roster:
        roster.write("gone: {host: h1.test, port: 1}\n")
    (WORK / "my salt").mkdir()
    (WORK / "my salt/site.sls").write_text("#!json\n" + json.dumps(STATES))
    (WORK / "my salt/wrong.sls").write_text("a: test.nop\nb: file.manged\nc: {cmd.run: [name: \"{{ salt['cmd.run']('id') }}\"]}")


def valid_junit(xml: str) -> ElementTree.Element:
    for schema in JUNIT:
        subprocess.run(["xmllint", "--noout", "--schema", schema, "-"], input=xml, text=True, check=True)
    return ElementTree.fromstring(xml)


def check_junit() -> None:
    suites = valid_junit(brine(20, "--out=junit", "*", "state.apply", "site"))
    counts = {suite.get("name"): [suite.get(key) for key in ("tests", "failures", "errors")] for suite in suites}
    assert counts == {"gone": ["1", "0", "1"], "h1": ["4", "1", "0"], "h2": ["4", "1", "0"]}, counts
    assert suites.find("*/testcase[failure]").get("name").endswith(MARKUP)
    valid_junit(brine(0, "--out=junit", "h1", "test.ping"))
    assert "wrong.sls:2" in valid_junit(brine(20, "--out=junit", "--check", "h1", "wrong")).findtext("*/*/failure")


def check_sarif() -> None:
    schema = json.loads(SARIF.read_text())
    logs = [json.loads(brine(status, "--check", "--out=sarif", "*", sls)) for status, sls in [(20, "wrong,absent"), (0, "site")]]
    for log in logs:
        jsonschema.validate(log, schema, format_checker=jsonschema.FormatChecker())
    (misspelt,) = [result for result in logs[0]["runs"][0]["results"] if "'file.manged'" in result["message"]["text"]]
    assert misspelt["level"] == "error"
    assert misspelt["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "my%20salt/wrong.sls"}, "region": {"startLine": 2}}


def check_graph() -> None:
    drawn = subprocess.check_output(["dot", "-Tsvg"], input=brine(0, "h1", "state.graph", "site"), text=True)
    labels = {text.text for text in ElementTree.fromstring(drawn).findall(".//{*}text")}
    assert {MARKUP, "require", "onchanges", "site", "file.managed"} <= labels, labels


def check_page() -> None:
    brine(0, "h*", "cmd.run", "echo old >/etc/motd")
    brine(20, "--out=html", "--out-file=page.html", "*", "state.apply", "site")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        requests, complaints = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", complaints.append)
        page.goto((WORK / "page.html").as_uri())
        if picture := os.environ.get("SCREENSHOT"):
            page.screenshot(path=picture, full_page=True)
        assert page.title().startswith("brine ") and page.locator("img").count() == 0
        assert page.locator("pre span.green").first.inner_text() == f"+{MARKUP}"

        shown = page.locator("details:visible")
        assert shown.count() == 9
        page.get_by_label("Filter").fill("H2 motd")
        assert shown.count() == 1 and page.locator("section:visible h2").inner_text() == "h2"
        page.get_by_label("Filter").fill("")
        page.get_by_label("changed").uncheck()
        assert shown.count() == 5

        bar = page.locator("#timeline a[title^='cmd.run slow']").first
        assert bar.bounding_box()["width"] > bar.locator("..").bounding_box()["width"] / 2
        bar.click()
        page.locator("details:target", has_text="sleep 0.5").wait_for(state="visible")
        assert (len(requests), complaints) == (1, [])


set_up()
for check in (check_junit, check_sarif, check_graph, check_page):
    check()
    print(f"{check.__name__}: passed")
