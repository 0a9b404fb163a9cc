"""The app's templates. Every value is escaped unless it is `Markup`."""

import re

from jinja2 import Environment, PackageLoader
from markupsafe import Markup, escape

from judgeflow.errors import counted
from judgeflow.labels.names import person
from judgeflow.media.kinds import clock
from judgeflow.render.figures import figure
from judgeflow.render.trust_words import TRUST_IN_WORDS
from judgeflow.trust.settlements import category_taken, label_shown
from judgeflow.web.links import address, queue_address
from judgeflow.web.pages.questions import LONGEST_NOTE


def _with_code(sentence: str) -> Markup:
    """A sentence for the terminal has its commands between backticks."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(sentence))))


TEMPLATES = Environment(loader=PackageLoader("judgeflow.web"), autoescape=True, trim_blocks=True, lstrip_blocks=True)
TEMPLATES.globals.update(
    address=address,
    queue_address=queue_address,
    category_taken=category_taken,
    label_shown=label_shown,
    LONGEST_NOTE=LONGEST_NOTE,
    TRUST_IN_WORDS=TRUST_IN_WORDS,
)
TEMPLATES.filters.update(
    clock=clock,
    counted=counted,
    figure=figure,
    person=person,
    with_code=_with_code,
    thousands="{:,}".format,
    reflowed=lambda text: re.sub(r"(?<=\S)\n(?=[^\W\d])", " ", text),
)
