"""The manual's links lead to files and headings that exist."""

import re
import unittest

from tests.support.paths import ROOT

PAGES = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("tests/*/README.md")]
LINK = re.compile(r"\]\((?!\w+:)([^)#\s]*)(?:#([^)\s]+))?\)")


def prose_of(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), flags=re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


class Links(unittest.TestCase):
    def test_every_link_has_its_target(self):
        links = [(page, *link) for page in PAGES for link in LINK.findall(prose_of(page))]
        self.assertGreater(len(links), len(PAGES))
        broken = []
        for page, path, anchor in links:
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
        self.assertEqual(broken, [])

    def test_the_readme_lists_every_page(self):
        listed = {path for path, _ in LINK.findall(prose_of(ROOT / "README.md"))}
        self.assertEqual({f"docs/{page.name}" for page in ROOT.glob("docs/*.md")} - listed, set())
