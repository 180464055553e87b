"""An SVG chart of the main jobs: keysieve, the fastest peer and the copy limit, as bars."""

from html import escape

from cells import CELLS, COPY, FILE
from results import Record
from table import cost

WIDTH, MARGIN, BAR_LEFT, LONGEST_BAR, LINE = 820, 16, 290, 370, 18
OURS, PEER, LIMIT = "#0b6bcb", "#d9822b", "#9aa0a6"


def text(x: float, y: float, words: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y}" {attributes}>{escape(words)}</text>'


def chart(records: dict[str, Record]) -> str:
    main = [records[c.name] for c in CELLS if c.part == "targets" and c.name in records]
    y = MARGIN + LINE
    shapes = [text(MARGIN, y, "Wall time and peak memory", 'font-size="16" font-weight="bold"')]
    machines = "; ".join(sorted({record.setup["Machine"] for record in main}))
    y += LINE
    shapes.append(text(MARGIN, y, f"{machines}. Each job has its own scale."))
    for record in main:
        peer = record.fastest_peer() or ""
        contenders = (
            ("keysieve", record.ways.get(FILE), OURS),
            (peer, record.peers.get(peer), PEER),
            ("copying the same bytes", record.ways.get(COPY), LIMIT),
        )
        bars = [(name, r, colour) for name, r, colour in contenders if r and not r.failure]
        speedup = record.speedup()
        y += LINE + 10
        title = record.label + (f": {speedup:.1f}x the fastest peer" if speedup else "")
        shapes.append(text(MARGIN, y, title, 'font-weight="bold"'))
        for name, result, colour in bars:
            y += LINE
            length = LONGEST_BAR * result.seconds / max(r.seconds for _, r, _ in bars)
            shapes += [
                text(BAR_LEFT - 8, y, name, 'text-anchor="end"'),
                f'<path d="M{BAR_LEFT} {y - 12}h{length:.1f}v14H{BAR_LEFT}z" fill="{colour}"/>',
                text(BAR_LEFT + length + 6, y, cost(result)),
            ]
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y + MARGIN}" '
        'font-family="sans-serif" font-size="13" fill="#202124">'
    )
    return "\n".join([head, '<rect width="100%" height="100%" fill="white"/>', *shapes, "</svg>\n"])
