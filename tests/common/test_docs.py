import re
import subprocess
import sys
from pkgutil import resolve_name

from bs4 import BeautifulSoup
from docs_support import ROOT, blocks

import tallyfold


def test_the_readmes_example(capsys):
    [example] = [code for language, code in blocks("README.md") if language == "python"]
    names = {}
    exec(example, names)
    assert dict(names["found"]) == {("tea",): 3, ("milk",): 2, ("milk", "tea"): 2}
    assert "antecedent" in capsys.readouterr().out


def test_links_in_the_docs_lead_somewhere():
    for page in [*ROOT.glob("*.md"), ROOT / "config/README.md", *ROOT.glob("docs/*.md")]:
        for target, anchor in re.findall(
            r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")
        ):
            path = page.parent / target if target else page
            assert path.exists(), f"{page.name} links to {target}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.M)
                slugs = [
                    re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings
                ]
                assert anchor in slugs, f"{page.name} links to {target}#{anchor}"


def test_each_function_in_the_map_of_the_papers_exists():
    page = (ROOT / "docs/papers.md").read_text("utf-8")
    named = re.findall(r"\[`([\w.]+)`\]\(\.\./src/(\S+)\.py\)", page)
    assert len(named) > 20
    for name, path in named:
        assert callable(resolve_name(f"{path.replace('/', '.')}:{name}"))


def test_the_api_reference_has_every_public_name(tmp_path):
    make = ["make", "docs", f"VENV={sys.prefix}", f"API={tmp_path}", "--assume-old=environment"]
    subprocess.run(make, cwd=ROOT, check=True)
    page = BeautifulSoup((tmp_path / "tallyfold.html").read_text("utf-8"), "html.parser")
    for name in [*tallyfold.__all__, "Itemsets.rules", "DARA.describe"]:
        assert page.find(id=name).select_one(".docstring").text.strip(), name
