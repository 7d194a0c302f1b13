"""Topic models: training them, and following a call with them utterance by utterance."""

from typing import TYPE_CHECKING

from sylbus.lazy import lazy_names
from sylbus.topics.belief import Belief, Evidence, Phrase
from sylbus.topics.examples import OTHER, Example, span, text_transcripts
from sylbus.topics.model import STARTER_PATH, TopicModel, starter_model
from sylbus.topics.options import Options
from sylbus.topics.readers import read_examples
from sylbus.topics.storage import MAX_MODEL_BYTES

if TYPE_CHECKING:
    from sylbus.topics.evaluation import compare, evaluate, evaluate_model
    from sylbus.topics.recordings import decode_examples
    from sylbus.topics.report import Report
    from sylbus.topics.training import train

__all__ = [
    "MAX_MODEL_BYTES",
    "OTHER",
    "STARTER_PATH",
    "Belief",
    "Evidence",
    "Example",
    "Options",
    "Phrase",
    "Report",
    "TopicModel",
    "compare",
    "decode_examples",
    "evaluate",
    "evaluate_model",
    "read_examples",
    "span",
    "starter_model",
    "text_transcripts",
    "train",
]

# These bring in SciPy and Numba, which the live services must not pay for.
_LAZY = {
    "train": "training",
    "compare": "evaluation",
    "evaluate": "evaluation",
    "evaluate_model": "evaluation",
    "decode_examples": "recordings",
    "Report": "report",
}
__getattr__ = lazy_names(__name__, _LAZY)
