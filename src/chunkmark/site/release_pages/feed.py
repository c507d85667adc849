"""The Atom feed of the newest entries (RFC 4287).

Chunkmark does not know where its pages are served, so links are relative to the feed, and ids are UUIDs.
"""

import re
import uuid
from collections.abc import Iterable
from datetime import date
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from chunkmark.site import addresses
from chunkmark.site.release_pages.entry import CHANGES, Entry

MOST_ENTRIES = 200
_NAMESPACE = uuid.uuid5(uuid.NAMESPACE_URL, "chunkmark:findings")  # another would repeat every entry
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def atom(entries: Iterable[Entry]) -> str | None:
    """Atom needs dates, so an entry with no stored day is left out, and without any there is no feed."""
    dated = [(entry.day, entry) for entry in entries if entry.day and entry.kind in CHANGES]
    if not dated:
        return None
    dated.sort(key=lambda pair: (pair[0], pair[1].releases[:1]), reverse=True)
    feed = Element("feed", xmlns="http://www.w3.org/2005/Atom")
    _add(feed, id=_NAMESPACE.urn, title="Chunkmark: what each release changed", updated=_moment(dated[0][0]))
    _add(SubElement(feed, "author"), name="Chunkmark")
    SubElement(feed, "link", rel="self", href=addresses.FEED)
    SubElement(feed, "link", rel="alternate", href=addresses.RELEASE_INDEX)
    for day, entry in dated[:MOST_ENTRIES]:
        conditions = f" ({entry.conditions})" if entry.conditions else ""
        why = entry.gist and f"Why: {entry.gist}."
        _add(
            node := SubElement(feed, "entry"),
            id=uuid.uuid5(_NAMESPACE, entry.key).urn,
            title=f"{entry.origin}, {entry.outcome}: {entry.title}{conditions}",
            updated=_moment(day),
            summary=" ".join(filter(None, [entry.standing.text, *entry.facts, why, entry.message])),
        )
        SubElement(node, "link", rel="alternate", href=entry.address)
        SubElement(node, "category", term=entry.kind)
    indent(feed)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(feed, encoding="unicode")}\n'


def _moment(day: date) -> str:
    """Only the day is stored, so this is its start."""
    return f"{day}T00:00:00Z"


def _add(parent: Element, **texts: str) -> None:
    for tag, text in texts.items():
        SubElement(parent, tag).text = _NOT_IN_XML.sub("\N{REPLACEMENT CHARACTER}", text)
