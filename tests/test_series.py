"""Series from tables as people save them, and from array files."""

import h5py
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import savemat

import lgnkm_nb as lk
from lgnkm_nb.data.series import time_step, trial_lengths
from lgnkm_nb.data.tables import read_table

VALUES = [[1.5, -2.25], [1250.5, 0.125], [-3.0, 4.0], [0.5, 7.75]]
CLEAN = "time,left,right\n0,1.5,-2.25\n0.5,1250.5,0.125\n1,-3,4\n1.5,0.5,7.75\n"
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
SAVED = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": "# " + CLEAN.replace(",", "   "),
    "semicolons and decimal commas": EUROPEAN,
    "tabs and decimal commas": EUROPEAN.replace(";", "\t"),
    "quoted decimal commas": "".join('"' + line.replace(";", '","') + '"\n' for line in EUROPEAN.splitlines()),
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "Excel's hint": "sep=;\n" + EUROPEAN,
    "title": "Recording 3, left; right\n\n" + EUROPEAN,
    "padded titles": "Recording;;\nSubject;17;\n;;\n" + EUROPEAN,
    "units": CLEAN.replace("right\n", "right\n(s),(mV),(V)\n"),
    "blank rows": CLEAN.replace("\n", "\n,,\n\n"),
    "blank columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "note below": CLEAN + "\nExported on Monday,,\n",
    "remarks": CLEAN.replace("right\n", "right,remarks\n").replace("0.125", "0.125,moved"),
    "grouped thousands": EUROPEAN.replace("1250,5", "1.250,5"),
    "typographic minus": CLEAN.replace("-", "−"),
    "row numbers": "".join(f"{i or ''},{line}\n" for i, line in enumerate(CLEAN.splitlines())),
    "R row names": "".join(f'"{i}",' * bool(i) + line + "\n" for i, line in enumerate(CLEAN.splitlines())),
    "milliseconds last": "left,right,Time [ms]\n" + "".join(f"{a},{b},{500 * i}\n" for i, (a, b) in enumerate(VALUES)),
    "clock": "when,left,right\n" + "".join(f"12:00:0{i / 2},{a},{b}\n" for i, (a, b) in enumerate(VALUES)),
    "newest first": "\n".join([CLEAN.splitlines()[0], *CLEAN.splitlines()[:0:-1]]),
}


@pytest.fixture
def opened(tmp_path):
    def open_text(text, **options):
        (tmp_path / "table.csv").write_bytes(text.encode(options.get("encoding", "utf-8")))
        return lk.open_series(tmp_path / "table.csv", **options)

    return open_text


@pytest.mark.parametrize("form", SAVED)
def test_a_table_is_the_same_however_it_was_saved(opened, form):
    series = opened(SAVED[form])
    assert series.values.tolist() == [VALUES]
    assert series.channel.values.tolist() == ["left", "right"]
    assert time_step(series)[0] == 0.5


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,b\n#DIV/0!,1.5\n2.5,3\n1,9\n", "line 2, column 'a' has '#DIV/0!'"),
        ("a,b\nabout 2,1.5\n2.5,3\n1,9\n", "line 2, column 'a' has 'about 2'"),
        ("a,b,c\n1.5,,\n2.5,3,1\n1,9,1\n", "line 2, column 'b' has an empty cell"),
        ("a,b\n1.5,2 mV\n2.5,3 mV\n1,9 mV\n", "has '2 mV'"),
        ("a\n1.5\n2.5\n0.5\nNaN\n", "line 5"),
        (CLEAN + "Total,1249.5,9.625\n", "line 6"),
        ("date,a\n2024-01-01,1.5\n2024-01-02,2\nTotal,3.5\n", "line 4"),
        ("a,b\n1.5,2\n3,5,4\n1,1\n", "line 3 has 3 cells"),
        (CLEAN.replace("\n1,", "\n1.25,"), "uneven"),
        ("a;b\n1,250;3\n2,500;1\n", "decimal="),
        ("a\n1,5\n2,25\n0,5\n", "decimal="),
        ("Zeit,a\n0,1.5\n0.5,3\n1,2\n", "time='Zeit'"),
        ("date,a\n01/01/2024,1.5\n01/02/2024,3\n01/03/2024,2\n", "day or its month"),
        ("a,b\n", "no numbers"),
        ("", "no numbers"),
    ],
)
def test_a_faulty_or_ambiguous_table_names_the_cause(opened, text, cause):
    with pytest.raises(ValueError, match="table.csv") as error:
        opened(text)
    assert cause in str(error.value)


def test_options_settle_what_a_table_leaves_open(opened, tmp_path):
    assert opened("a\n1,5\n2,25\n", decimal=",").values.ravel().tolist() == [1.5, 2.25]
    assert time_step(opened("Zeit,a\n0,1.5\n0.5,3\n1,2\n", time="Zeit")) == (0.5, "")
    assert opened(CLEAN, time=False).sizes["channel"] == 3
    assert opened(CLEAN, variable="right", dt=2).time.values.tolist() == [0, 2, 4, 6]
    assert opened("é,b\n1.5,2\n3,1\n", encoding="cp1252").channel.values.tolist() == ["é", "b"]
    with pytest.raises(ValueError, match="encoding="):
        lk.open_series(tmp_path / "table.csv")


def test_numbered_channels_and_rounded_times(opened):
    series = opened("time,101,102\n" + "".join(f"{i / 30:.2f},{i % 3},{i % 5}\n" for i in range(31)))
    assert series.channel.values.tolist() == ["101", "102"] and time_step(series)[0] == pytest.approx(1 / 30)


@given(
    st.integers(0, 10**6),
    st.integers(1, 4),
    st.sampled_from([(",", "."), (";", ","), (";", "."), ("\t", ","), ("\t", ".")]),
    st.booleans(),
    st.booleans(),
)
def test_whatever_pandas_writes_comes_back(seed, n_channels, marks, header, index):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(12, n_channels)) * 10.0 ** rng.integers(-8, 8, n_channels)).add_prefix("c")
    text = table.to_csv(sep=marks[0], decimal=marks[1], header=header, index=index)
    decimal = marks[1] if n_channels == 1 and not index else None  # a lone column of 1,5 could be two
    assert np.array_equal(read_table(text, decimal=decimal)[0], table)


def test_array_files(tmp_path):
    trials = np.random.default_rng(0).normal(size=(3, 20, 4))
    np.save(tmp_path / "trials.npy", trials.astype(">f8"))
    assert np.array_equal(lk.open_series(tmp_path / "trials.npy"), trials)
    savemat(tmp_path / "run.mat", {"X": trials[0].T, "t": 0.1 * np.arange(20), "subject": "A"})
    series = lk.open_series(tmp_path / "run.mat")
    assert np.array_equal(series[0], trials[0]) and time_step(series) == (0.1, "")
    np.savez(tmp_path / "two.npz", rest=trials[0], task=trials[1], fs=250)
    with pytest.raises(ValueError, match="variable="):
        lk.open_series(tmp_path / "two.npz")
    assert time_step(lk.open_series(tmp_path / "two.npz", variable="task")) == (0.004, "")


def test_matlab_cells_are_trials(tmp_path):
    cells = np.empty(12, object)
    cells[:] = [np.random.default_rng(i).normal(size=(20 + i, 3)) for i in range(12)]
    savemat(tmp_path / "old.mat", {"trials": cells})
    with h5py.File(tmp_path / "new.mat", "w", userblock_size=512) as file:
        references = [file.create_dataset(f"#refs#/{i}", data=cell.T).ref for i, cell in enumerate(cells)]
        file.create_dataset("trials", data=[references], dtype=h5py.ref_dtype).attrs["MATLAB_class"] = np.bytes_("cell")
    for name in ("old.mat", "new.mat"):
        series = lk.open_series(tmp_path / name)
        assert trial_lengths(series).tolist() == list(range(20, 32)) and np.array_equal(series[11], cells[11])


def test_pickled_and_missing_files_are_refused(tmp_path):
    np.save(tmp_path / "objects.npy", np.array([{"a": 1}]))
    for name in ("objects.npy", "absent.csv"):
        with pytest.raises(ValueError, match=name):
            lk.open_series(tmp_path / name)


def test_the_fmri_sample(samples):
    series = lk.open_series(samples / "fmri.csv", dt=1.89)
    assert np.allclose(series[0], pd.read_csv(samples / "fmri.csv"), rtol=1e-15) and series.channel[0] == "WM"
    regions = series.drop_sel(channel=["WM", "Vent", "Brain"])
    spectrum = lk.KoopSTD(rank=6).fit(regions).spectrum()
    assert spectrum.sizes == {"mode": 6} and (spectrum.growth_rate < 0).all()
    assert abs(spectrum.frequency[0]) < 2 * np.pi * 0.1  # BOLD fluctuations lie below 0.1 Hz
