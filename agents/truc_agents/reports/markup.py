"""The pieces of a self-contained page. All text goes through `tag`, which escapes it."""

import base64
import io
from html import escape

from matplotlib.figure import Figure

from truc_agents.reports.wording import Table
from truc_agents.work.wording import printable

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1d2428; background: #fff;
       max-width: 60rem; margin: 0 auto; padding: 1rem; overflow-wrap: anywhere }
h1 { font-size: 1.7rem } h2 { margin-top: 2.2rem; border-bottom: 2px solid #20764f }
img { display: block; max-width: 100%; margin: 1rem 0; border-radius: 6px }
.wide { overflow-x: auto; margin: 1rem 0 }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; font-size: .9rem }
th, td { padding: .3rem .7rem; text-align: left; white-space: nowrap;
         border-bottom: 1px solid #ddd }
@media (max-width: 40rem) { th, td { white-space: normal; overflow-wrap: normal; padding: .3rem } }
tr:nth-child(even) { background: #f5f7f6 }
blockquote { margin: 0 0 1rem; padding-left: .8rem; border-left: 3px solid #20764f;
             white-space: pre-wrap; max-height: 16rem; overflow-y: auto }
.hands { display: grid; gap: 0 1.5rem;
         grid-template-columns: repeat(auto-fit, minmax(min(24rem, 100%), 1fr)) }
"""


def tag(name: str, text: str) -> str:
    return f"<{name}>{escape(printable(text))}</{name}>"


def table_of(table: Table) -> str:
    header, rows = table
    lines = ["".join(tag("th", title) for title in header)]
    lines += ["".join(tag("td", cell) for cell in row) for row in rows]
    return f'<div class="wide"><table>{"".join(f"<tr>{line}</tr>" for line in lines)}</table></div>'


def image(data: bytes, alt: str, width: float) -> str:
    source = f"data:image/png;base64,{base64.b64encode(data).decode()}"
    return f'<img alt="{escape(alt)}" width="{width:.0f}" src="{source}">'


def plot(figure: Figure, alt: str) -> str:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=160)
    return image(buffer.getvalue(), alt, 100 * figure.get_figwidth())


def page(title: str, parts: list[str]) -> str:
    head = (
        '<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'
    )
    return "\n".join(
        [
            f'<!doctype html><html lang="en"><head>{head}{tag("title", title)}',
            f"<style>{_STYLE}</style></head><body>{tag('h1', title)}",
            *parts,
            "</body></html>\n",
        ]
    )
