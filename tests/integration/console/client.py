"""Calls the console's server as a program would, and opens its page as a person would."""

import http.client
import json
import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.support.expected_conditions import alert_is_present

from harness.cache import cache_directory
from harness.postgres import free_port
from harness.waiting import wait_until
from support import unavailable

# A name that the browser takes for this host, as after an attacker's change to its DNS record.
REBOUND = "rebound.test"


@dataclass
class Answer:
    status: int
    headers: http.client.HTTPMessage
    text: str

    @property
    def json(self):
        return json.loads(self.text)


class Client:
    def __init__(self, process, directory, port, tls=None):
        self.process = process
        self.directory = directory
        self.port = port
        self.tls = tls
        self.url = f"http://127.0.0.1:{port}/"
        self.heard = ""  # all answers

    @property
    def token(self):
        return (self.directory / "dircrd" / "console.token").read_text().strip()

    def children(self):
        lists = Path(f"/proc/{self.process.pid}/task").glob("*/children")
        return [int(pid) for path in lists for pid in path.read_text().split()]

    def call(self, method, path, token=None, body=None, headers=None):
        if self.tls:
            connection = http.client.HTTPSConnection("127.0.0.1", self.port, context=self.tls)
        else:
            connection = http.client.HTTPConnection("127.0.0.1", self.port)
        authorization = {"Authorization": f"Bearer {token}"} if token else {}
        connection.request(method, path, body, {**authorization, **(headers or {})})
        response = connection.getresponse()
        answer = Answer(response.status, response.headers, response.read().decode())
        connection.close()
        self.heard += answer.text
        return answer

    def get(self, route):
        answer = self.call("GET", f"/api/v1/{route}")
        assert answer.status == 200, answer.text
        return answer.json

    def post(self, route, body=None, expect=200):
        answer = self.call("POST", f"/api/v1/{route}", self.token, body)
        assert answer.status == expect, answer.text
        return answer.json

    def command(self, text, expect=200):
        return self.post("command", json.dumps({"command": text}), expect)

    def group(self, name):
        return next((each for each in self.get("pipeline")["groups"] if each["name"] == name), {})

    def until(self, condition, what):
        return self.process.until(condition, what)

    def until_healthy(self, query=""):
        self.until(lambda: self.call("GET", f"/health{query}").status == 200, "it is healthy")

    def until_problem(self, group, text):
        """Returns the problem, once the health check fails with it."""

        def find():
            answer = self.call("GET", "/health")
            for problem in answer.json["problems"]:
                assert answer.status == 503
                if problem.get("group") == group and text in problem["message"]:
                    return problem
            return None

        return self.until(find, f"the health check says {text!r} of {group}")

    def metrics(self, query=""):
        lines = self.call("GET", f"/metrics{query}").text.splitlines()
        samples = (line.rpartition(" ") for line in lines if not line.startswith("#"))
        return {series.removeprefix("tailrace_"): float(value) for series, _, value in samples}


def write_settings(deployment, text):
    folder = deployment.directory / "dirprm"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "mgr.prm").write_text(text + "\n")


def start_sync(pair, *options, address="127.0.0.1", tls=None):
    port = free_port()
    process = pair.start_sync("--prepare-source", "--listen", f"{address}:{port}", *options)
    process.until_it_says("listening on")
    return Client(process, pair.directory, port, tls)


def start_manager(site, more="", **environment):
    """Takes a site of the tests of paths."""
    return Client(site.start_manager(more, **environment), site.directory, site.port)


def promtool(*arguments, text=None):
    program = shutil.which("promtool") or shutil.which(
        cache_directory() / "prometheus/usr/bin/promtool"
    )
    if program is None:
        unavailable("promtool is not installed: run scripts/test")
    result = subprocess.run([program, *arguments], input=text, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


class Browser:
    def __init__(self, profile):
        program, driver = shutil.which("chromium"), shutil.which("chromedriver")
        if program is None or driver is None:
            unavailable("Chromium or its driver is not installed: run scripts/test")
        options = webdriver.ChromeOptions()
        options.binary_location = program
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        for flag in (
            *("headless", "disable-gpu", "disable-quic", "no-first-run", "no-proxy-server"),
            *("disable-background-networking", "disable-component-update", "disable-sync"),
            *("disable-dev-shm-usage", "window-size=1440,1200", f"user-data-dir={profile}"),
            f"host-resolver-rules=MAP {REBOUND} 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            *(["no-sandbox"] if os.geteuid() == 0 else []),
        ):
            options.add_argument(f"--{flag}")
        self.driver = webdriver.Chrome(service=Service(driver), options=options)

    def open(self, url):
        self.driver.get(url)

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((e) => e.innerText)"
        return self.run(script, selector)

    def until_shows(self, selector, pattern):
        def find():
            return re.search(pattern, "\n".join(self.texts(selector)), re.DOTALL)

        return wait_until(find, f"{selector} shows {pattern!r}", pause=0.1)

    def find(self, selector):
        found = wait_until(lambda: self.driver.find_elements(By.CSS_SELECTOR, selector), selector)
        return found[0]

    def enter_token(self, token):
        self.find("dialog[open] input").send_keys(token + "\n")

    def confirm(self):
        wait_until(lambda: alert_is_present()(self.driver), "it asks").accept()

    def faults(self):
        """What its own console has, such as exceptions and breaches of the page's policy."""
        return [entry["message"] for entry in self.driver.get_log("browser")]
