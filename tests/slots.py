"""Short ways to a tune's slots, and to what is said of them."""

from generator.music.shape import ANY_METRE
from generator.music.slots import TuneView, slot_remarks
from generator.remarks import COMMAND


def slots(tune, shape=ANY_METRE):
    return TuneView(tune, shape).slots


def groups(tune, shape=ANY_METRE):
    return TuneView(tune, shape).groups


def remarks(groups):
    return COMMAND.sentences(slot_remarks(groups))
