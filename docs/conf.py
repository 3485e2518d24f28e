"""The site that `make docs` builds from the pages as they stand in the repository."""

import re

project = html_title = "truc-rl"
extensions = ["myst_parser"]
root_doc = "README"
include_patterns = ["README.md", "CHANGELOG.md", "docs/**"]
myst_heading_anchors = 3
html_theme = "furo"
html_show_copyright = html_copy_source = False


def add_contents(app, name, source):
    """The README's table of pages is the site's menu."""
    if name == root_doc:
        for caption, row in re.findall(r"^\| ([\w ]+) \| (\[.*\.md\)) \|$", source[0], re.M):
            pages = "\n".join(re.findall(r"\((\S+)\.md\)", row))
            options = f":hidden:\n:caption: {caption.capitalize()}"
            source[0] += f"\n```{{toctree}}\n{options}\n\n{pages}\n```\n"


def setup(app):
    app.connect("source-read", add_contents)
