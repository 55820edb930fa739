"""The names of the what-next orders. Pages list them without loading a model."""

from core.common.language import tr_noop

LIKELY, UNCERTAIN, CHANGE, VARIETY = "likely", "uncertain", "change", "variety"
ORDERS = {
    LIKELY: tr_noop("Likely positives without a box"),
    UNCERTAIN: tr_noop("Least certain"),
    CHANGE: tr_noop("Largest change"),
    VARIETY: tr_noop("Variety"),
}
