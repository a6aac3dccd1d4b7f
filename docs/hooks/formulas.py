"""Draws each ```math block, which GitHub typesets itself, so that the built manual needs no script or font for it."""

import re
from base64 import b64encode
from html import escape
from io import BytesIO

from matplotlib import rc_context
from matplotlib.font_manager import FontProperties
from matplotlib.mathtext import math_to_image


def on_page_markdown(markdown, **_):
    return re.sub(r"```math\n(.*?)\n```", lambda found: _picture(" ".join(found[1].split())), markdown, flags=re.S)


def _picture(formula):
    svg = BytesIO()
    with rc_context({"savefig.transparent": True, "savefig.bbox": "tight", "savefig.pad_inches": 0.04}):
        font = FontProperties(size=15, math_fontfamily="cm")
        math_to_image("$" + formula.replace(r"\frac", r"\dfrac") + "$", svg, font, format="svg")
    address = f"data:image/svg+xml;base64,{b64encode(svg.getvalue()).decode()}"
    return f'<p class="formula"><img src="{address}" alt="{escape(formula)}"></p>'
