"""The manual stays short, and whatever points to a page finds it."""

import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
MOST_WORDS = 20_000
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])


def prose(page: Path) -> str:
    """Without its blocks of code, whose comments look like headings."""
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)


def anchors(page: Path) -> set[str]:
    """Those of its headings, as GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def exists(link: str, page: Path) -> bool:
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


def broken_links(page: Path) -> list[str]:
    links = re.findall(r"\]\(([^)\s]+)\)", prose(page))
    return [link for link in links if "://" not in link and not exists(link, page)]


def test_missing_pages_and_headings_are_noticed(tmp_path: Path) -> None:
    (tmp_path / "other.md").write_text("## The Earth's `results.h5`\n```sh\n# comment\n```\n")
    page = tmp_path / "page.md"
    page.write_text(
        "# Top\n[a](#top) [b](other.md#the-earths-resultsh5)\n"
        "[c](gone.md) [d](#gone) [e](other.md#comment)\n"
    )
    assert broken_links(page) == ["gone.md", "#gone", "other.md#comment"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page: Path) -> None:
    assert broken_links(page) == []


def test_pages_that_any_file_names_exist() -> None:
    if not (ROOT / ".git").exists():
        pytest.skip("only a checkout tells the project's files from others")
    pattern = r"docs/[a-z/-]+\.md(#[a-z0-9-]+)?"
    command = ["git", "grep", "--untracked", "-IoE", pattern]
    named = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stdout
    missing = [
        line for line in named.splitlines() if not exists(line.split(":")[-1], ROOT / "README.md")
    ]
    assert missing == []


def test_the_users_manual_is_short() -> None:
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    assert sum(len(page.read_text().split()) for page in pages) < MOST_WORDS
