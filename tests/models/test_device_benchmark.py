from benchmarks.commands import differing_cells
from generator import Bar, load_checkpoint


def test_cells_are_counted_as_differing_only_between_different_models(model):
    bars = [Bar.from_notes([(0, 12, 60), (12, 24, 67)])]
    assert differing_cells(model, load_checkpoint("lsr.pt", device="cpu"), bars) == (0, 10_000)
    assert differing_cells(model, load_checkpoint("plain.pt", device="cpu"), bars)[0] > 5000
