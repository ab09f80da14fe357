"""Draws the comparison of containers as SVG: a panel of bars for each question, each on its own scale from zero."""

from html import escape

PANELS = [
    ("containers/web/size", "Size", "web: 5,000 files"),
    ("containers/web/update", "Downloaded after 1% of the files change", "web, with a cache"),
    ("containers/web/link-first", "Time to the first asset, downloading", "web, at 100 Mbit/s and 20 ms"),
    ("containers/web/link-all", "Time to every asset, downloading", "web, at 100 Mbit/s and 20 ms"),
    ("containers/small/cold-all", "Time to every asset, from a cold disk", "small: 16,214 files"),
    ("containers/small/warm-all", "Time to every asset, from the page cache", "small: 16,214 files"),
]
BARS = {"loose": "#8c959f", "tar": "#7fb2e5", "tar.zst": "#7fb2e5", "zip": "#7fb2e5", "release": "#0b5cad"}

COLUMNS, MARGIN, PANEL_WIDTH, HEADING, ROW = 2, 20, 410, 44, 22
LABEL_WIDTH, LONGEST_BAR = 60, 250
PANEL_HEIGHT = HEADING + ROW * len(BARS) + MARGIN


def text(x, y, words, style=""):
    return f'<text x="{x:.0f}" y="{y}" {style}>{escape(words)}</text>'


def panel(case, title, subtitle):
    yield text(0, 14, title, 'font-size="15" font-weight="bold"')
    yield text(0, 32, f"{subtitle}; less is better", 'fill="#57606a"')
    longest = max(case.figures[label].value for label in BARS)
    for row, (label, colour) in enumerate(BARS.items()):
        figure, y = case.figures[label], HEADING + ROW * row
        width = LONGEST_BAR * figure.value / longest
        yield text(LABEL_WIDTH - 8, y + 13, label, 'text-anchor="end"')
        yield f'<rect x="{LABEL_WIDTH}" y="{y}" width="{width:.1f}" height="{ROW - 5}" fill="{colour}"/>'
        yield text(LABEL_WIDTH + width + 6, y + 13, figure.value_text())


def draw(results):
    width, height = MARGIN + COLUMNS * PANEL_WIDTH, MARGIN + len(PANELS) // COLUMNS * PANEL_HEIGHT
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" '
        'font-family="Helvetica, Arial, sans-serif" font-size="13" fill="#1f2328">',
        '<rect width="100%" height="100%" fill="#fff"/>',
    ]
    for index, (name, title, subtitle) in enumerate(PANELS):
        x, y = MARGIN + index % COLUMNS * PANEL_WIDTH, MARGIN + index // COLUMNS * PANEL_HEIGHT
        lines += [f'<g transform="translate({x} {y})">', *panel(results.cases[name], title, subtitle), "</g>"]
    return "\n".join([*lines, "</svg>\n"])
