"""A profile as a flame graph: one SVG file with no script, whose boxes name themselves when pointed at."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import jinja2

from chunkmark.profiling.profile import CallStack, Frame, Profile, label
from chunkmark.render.units import human

_WIDTH = 1400
_NARROWEST = 0.5  # pixels
_TEMPLATE = """\
<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {{ width }} {{ height }}" \
font-family="monospace" font-size="11">
<rect width="100%" height="100%" fill="white"/>
<text x="4" y="16" font-size="13">{{ title }}</text>
<text x="4" y="34">Width is time, summed over threads. Callers lie below. Blue is native code.</text>
{% for box in boxes %}{% set y = height - 17 * (box.depth + 1) -%}
<g><title>{{ box.text }}: {{ box.time }} a call</title>
<rect x="{{ box.x | round(1) }}" y="{{ y }}" width="{{ box.width | round(1) }}" height="16" stroke="white" \
fill="{{ '#f5b971' if box.is_python else '#9ecae9' }}"/>
<text x="{{ (box.x + 3) | round(1) }}" y="{{ y + 12 }}">{{ box.text[:(box.width / 6.8 - 0.5) | int] }}</text>
</g>{% endfor %}</svg>
"""


@dataclass(frozen=True)
class _Box:
    x: float
    width: float
    depth: int
    text: str
    time: str
    is_python: bool


def _boxes(stacks: Mapping[CallStack, float], depth: int, x: float, scale: float) -> Iterator[_Box]:
    callees: defaultdict[Frame, dict[CallStack, float]] = defaultdict(dict)
    for stack, seconds in stacks.items():
        if depth < len(stack):
            callees[stack[depth]][stack] = seconds
    for frame, above in sorted(callees.items()):
        seconds = sum(above.values())
        if seconds * scale >= _NARROWEST:
            yield _Box(
                x, seconds * scale, depth, label(frame), human(seconds, "seconds"), frame[1].endswith(".py")
            )
            yield from _boxes(above, depth + 1, x, scale)
        x += seconds * scale


def svg(profile: Profile, title: str) -> str:
    boxes = list(_boxes(profile.stacks, 0, 0, _WIDTH / sum(profile.stacks.values())))
    height = 17 * max(box.depth + 1 for box in boxes) + 44
    template = jinja2.Environment(autoescape=True).from_string(_TEMPLATE)
    return template.render(boxes=boxes, title=title, width=_WIDTH, height=height)
