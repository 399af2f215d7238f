"""A kernel, range or file may be named anything, and stays text in every output."""

import json
import re
import subprocess
from html.parser import HTMLParser

from tests.html.traces import IN_JSON, write_hostile
from tests.support.paths import TRACECP
from tests.support.tracing import TestCase


class Tags(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.found = []
        self.feed(text)

    def handle_starttag(self, tag, _attributes):
        self.found.append(tag)


def strings_in(value):
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return {text for item in value for text in strings_in(item)}
    return {value} if isinstance(value, str) else set()


class OneProcess(TestCase):
    PROCESSES = 1

    def output(self, command, *options):
        folder = self.scratch()
        for rank in range(self.PROCESSES):
            write_hostile(folder / f"{rank}.json", rank)
        done = subprocess.run([TRACECP, command, folder, *options], capture_output=True, check=True)
        text = done.stdout.decode("utf-8", "strict")
        self.assertNotRegex(text, "[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]")
        return text

    def test_text(self):
        text = self.output("report")
        self.assertIn("kernel</script>", text)
        self.assertIn("\\x1b[31m", text)
        self.assertIn("\\xff", text)

    def test_summary(self):
        self.assertIn("gpu</script>", self.output("report", "--format", "summary"))

    def test_json(self):
        found = strings_in(json.loads(self.output("report", "--format", "json")))
        self.assertLessEqual({f"kernel{IN_JSON}", f"range{IN_JSON}", f"file{IN_JSON}.py"}, found)

    def test_export(self):
        found = strings_in(json.loads(self.output("export", "-o", "-")))
        self.assertLessEqual({f"kernel{IN_JSON}", f"range{IN_JSON}"}, found)
        self.assertTrue(any(f"file{IN_JSON}.py" in text for text in found))

    def test_html(self):
        page = self.output("report", "--format", "html")
        tags = Tags(page).found
        self.assertEqual((tags.count("script"), tags.count("img")), (2, 0))
        self.assertNotIn("<!--", page)
        data = re.search(r'application/json">(.*?)</script', page, re.DOTALL).group(1)
        self.assertIn(f"kernel{IN_JSON}", strings_in(json.loads(data)))


class Job(OneProcess):
    PROCESSES = 2
