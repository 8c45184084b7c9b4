import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lgnkm_nb as lk
from lgnkm_nb.data.trajectories import Trajectories
from lgnkm_nb.data.windows import batches, cut, split


def numbered(lengths):
    """Trajectories in which every frame has a value of its own."""
    runs = [1000.0 * i + np.arange(length)[:, None] + np.zeros(2) for i, length in enumerate(lengths)]
    return Trajectories(lk.as_fields(runs, dims=("time", "x")))


def frames_in(trajectories, windows):
    return set(trajectories.read(windows.trajectory, windows.start, windows.n_frames).ravel())


@given(
    lengths=st.lists(st.integers(10, 120), min_size=1, max_size=8),
    n_frames=st.integers(1, 5),
    validation=st.floats(0.01, 0.99),
    seed=st.integers(0, 99),
)
def test_no_frame_is_both_trained_on_and_held_out(lengths, n_frames, validation, seed):
    trajectories = numbered(lengths)
    sets = split(trajectories, n_frames, validation=validation, seed=seed)
    trained, held_out = (frames_in(trajectories, windows) for windows in sets)
    assert trained and held_out and not trained & held_out
    assert len(frames_in(trajectories, cut(trajectories, n_frames))) == sum(lengths)


def test_an_epoch_has_each_window_once_in_an_order_set_by_the_generator():
    trajectories = numbered([9, 12])
    windows = cut(trajectories, 4)

    def epoch(seed):
        chosen = batches(trajectories, windows, 4, np.random.default_rng(seed))
        return [pair for batch in chosen for pair in zip(batch.trajectory, batch.start)]

    assert epoch(0) == epoch(0) != epoch(1) and sorted(epoch(0)) == list(zip(windows.trajectory, windows.start))


def test_a_short_trajectory_is_not_dropped_silently():
    with pytest.raises(ValueError, match=r"trajectory 1 has 3.*drop_isel\(trajectory=\[1\]\)"):
        cut(numbered([9, 3, 9]), 4)


def test_first_windows_only_and_no_validation():
    train, held_out = split(numbered([9, 9]), 4, validation=0, seed=0, first_only=True)
    assert train.start.tolist() == [0, 0] and len(held_out) == 0
