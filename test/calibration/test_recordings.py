"""Recordings in CSV files and bags."""

import csv
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from rosbags.rosbag2 import StoragePlugin

from support.bags import joints, point, pose, write_bag
from sure_reach.calibration import csv_table
from sure_reach.calibration.csv_recording import write_csv
from sure_reach.calibration.recording import Recording, Touches
from sure_reach.calibration.recording_files import read_recording
from sure_reach.errors import SureReachError

NAMES = ("pan", "lift")
CLEAN = "time,pan,lift,x,y,z\n0,0.5,-1.25,0.1,0.2,0.3\n0.5,0.75,-1,nan,nan,nan\n"
EXPECTED = Recording(
    NAMES,
    np.array([0, 0.5]),
    np.array([[0.5, -1.25], [0.75, -1]]),
    np.array([0, 0.5]),
    np.array([[0.1, 0.2, 0.3], [np.nan] * 3]),
)


def assert_same(one, other, atol=0.0):
    for name in ("posture_times", "postures", "hand_times", "hand_positions"):
        np.testing.assert_allclose(getattr(one, name), getattr(other, name), rtol=0, atol=atol)


def read_text(folder, text, encoding="utf-8"):
    (folder / "r.csv").write_bytes(text.encode(encoding))
    return read_recording(folder / "r.csv", NAMES)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t").upper(),
        "# " + CLEAN.replace(",", " "),
        CLEAN.replace(",", " , "),
        CLEAN.replace(",", ",\t"),
        CLEAN.replace(",", "\t   "),
        CLEAN.replace(",", ";").replace("z", "z;note, if any"),
        CLEAN.replace("z\n", "z\n" + "# a remark on how it was set up\n" * 25),
        "Run 3, left arm\n\n" + CLEAN.replace("\n", "\n,,,,,\n\n"),
        CLEAN.replace("nan", ""),
        CLEAN.replace(",nan", ""),
        CLEAN.replace("nan", "#N/A"),
        CLEAN.replace("time,pan,lift,x", '"time (s)",pan [rad],lift,x [m]'),
        CLEAN.replace("\n0.5", "\n# 0.2,1,1,1,1,1\n0.5"),
        "note,time,pan,lift,x,y,z\n#1,0,0.5,-1.25,0.1,0.2,0.3\n# so, on\n#2,0.5,0.75,-1,,,",
        "z,y,x,note,lift,pan,time\n0.3,0.2,0.1,ok,-1.25,0.5,0\n,,,lost,-1,0.75,0.5",
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(text, tmp_path):
    assert_same(read_text(tmp_path, text), EXPECTED)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no header"),
        (CLEAN.replace("lift", "tilt"), "no column lift; its columns are time, pan, tilt"),
        (CLEAN.replace(",z", ",z,x"), "2 columns named x"),
        (CLEAN.replace("0.75", "high"), "line 3 has 'high' in the column pan"),
        (CLEAN.replace(".", ","), "line 2 has 11 cells"),
        (CLEAN.replace("\n0,", "\n,"), "line 2 has no time"),
        (CLEAN.replace("\n0,", "\n#DIV/0!,"), "line 2 has '#DIV/0!' in the column time"),
        (CLEAN.replace(",x", ",x (mm)"), "x is in millimetres"),
        (CLEAN.replace("pan", "pan [deg]"), "pan is in degrees"),
    ],
)
def test_a_file_that_cannot_be_read_names_the_cause(text, cause, tmp_path):
    with pytest.raises(SureReachError, match=cause):
        read_text(tmp_path, text)


def with_notes(notes, place):
    """A row for each note, at the times 0, 1, 2 and so on."""
    rows = [["time", *NAMES, "x", "y", "z"]] + [[f"{t}", *"12345"] for t in range(len(notes))]
    for row, note in zip(rows, ["note", *notes], strict=True):
        row.insert(place, note)
    return "".join(",".join(row) + "\n" for row in rows)


@pytest.mark.parametrize("place", [0, 3, 6])
@pytest.mark.parametrize(
    "notes",
    [
        ["", '"bumped', "", ""],
        ["", '"bumped', "", 'the 3" clamp', ""],
        ["", '"bumped', '"again', ""],
        ["", '"bumped'],
        ["", '"bumped', *[""] * 20_000],
    ],
    ids=["to the end", "to an inch", "to another", "in the last row", "in a long file"],
)
def test_a_stray_quote_never_swallows_rows(notes, place, tmp_path):
    with pytest.raises(SureReachError, match="line 3 opens a quote"):
        read_text(tmp_path, with_notes(notes, place))


@pytest.mark.parametrize("place", [0, 3, 6])
def test_quoted_notes_may_hold_commas_quotes_and_line_breaks(place, tmp_path):
    notes = ['"one, two"', '"a ""big"" bump"', '"first\n\n2 more, then"', '3" clamp', '"a" b']
    recording = read_text(tmp_path, with_notes(notes, place))
    assert recording.hand_times.tolist() == [0, 1, 2, 3, 4]
    assert recording.hand_positions.tolist() == [[3, 4, 5]] * 5


def test_other_files_are_refused(tmp_path, monkeypatch):
    with pytest.raises(SureReachError, match="UTF-8"):
        read_text(tmp_path, CLEAN, "utf-16")
    with pytest.raises(SureReachError, match="No such file"):
        read_recording(tmp_path / "absent.csv", NAMES)
    with pytest.raises(SureReachError, match="not a whole ROS 2 bag"):
        read_recording(tmp_path, NAMES)
    monkeypatch.setattr(csv_table, "MAX_ROWS", 1)
    with pytest.raises(SureReachError, match="limit of 1 rows"):
        read_text(tmp_path, CLEAN)


@given(
    seed=st.integers(0, 2**32),
    own_times=st.booleans(),
    names=st.sampled_from([NAMES, ("x", "y"), ("=SUM(1,2)", "a b"), ("j (left)", "J (left)")]),
)
def test_what_is_written_is_read_back_exactly(tmp_path_factory, seed, own_times, names):
    rng, path = np.random.default_rng(seed), tmp_path_factory.mktemp("csv") / "r.csv"
    times = 1.7e9 + rng.random(9).cumsum()
    seen = np.where(rng.random((9, 1)) < 0.3, np.nan, rng.normal(size=(9, 3)))
    recording = Recording(names, times, rng.normal(size=(9, 2)), times, seen)
    if own_times:
        recording = replace(recording, hand_times=times[::2], hand_positions=seen[::2])
    write_csv(recording, path)
    assert ',"=' not in path.read_text()
    assert_same(read_recording(path, names), recording)


@given(spots=st.lists(st.text("aé10.-=#,; \t\n\r'\""), min_size=1))
@example(spots=["#1", "=A1", "007", " 7", "1,5", "a\n2,3", "'", "spot", "nan", "a  b"])
def test_touches_are_read_back_whatever_their_spots_are_called(tmp_path_factory, spots):
    path = tmp_path_factory.mktemp("csv") / "r.csv"
    touches = Touches(NAMES, np.random.default_rng(0).normal(size=(len(spots), 2)), tuple(spots))
    write_csv(touches, path)
    read = read_recording(path, NAMES)
    assert (read.spots, read.postures.tolist()) == (touches.spots, touches.postures.tolist())


def test_spaces_that_nobody_sees_make_no_other_spot(tmp_path):
    text = "spot,pan,lift\nleft dent,0,1\nleft\xa0dent,1,2\n left  dent ,2,3\n"
    assert read_text(tmp_path, text).spots == ("left dent",) * 3


@given(
    order=st.permutations(range(10)),
    separator=st.sampled_from(",;\t| "),
    decimal=st.sampled_from(".,"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    title=st.sampled_from(["", "Run 3, left arm; 2 tags\n\n", "# tracker: an old one\n" * 30]),
    has_header=st.booleans(),
    lengths=st.sampled_from([("m", 1), ("mm", 1000), ("in", 1 / 0.0254)]),
)
def test_mapped_poses_in_any_dialect_and_unit_give_the_same_values(
    tmp_path_factory, order, separator, decimal, quoting, title, has_header, lengths
):
    true = np.random.default_rng(order).uniform(-1, 1, (25, 10))
    written = true * [*[180 / np.pi] * 2, *[lengths[1]] * 3, *[1] * 5]
    names = [*NAMES, "x", "y", "z", "qx", "qy", "qz", "qw"]
    headers = ["Axis 1", "Axis 2", "E", "N", "U", "i", "j", "k", "real", "Temp"]
    path = tmp_path_factory.mktemp("csv") / "r.csv"
    with path.open("w", newline="") as file:
        file.write(title)
        rows = [[headers[at] for at in order]] * has_header
        rows += [[str(value).replace(".", decimal) for value in row] for row in written[:, order]]
        csv.writer(file, delimiter=separator, quoting=quoting).writerows(rows)
    labels = headers if has_header else [f"@{order.index(at) + 1}" for at in range(10)]
    columns = dict(zip(names, labels, strict=False))
    read = read_recording(path, NAMES, columns=columns, angle_unit="deg", length_unit=lengths[0])
    values = np.hstack([read.postures, read.hand_positions, read.hand_orientations])
    np.testing.assert_allclose(values, true[:, :9], rtol=1e-12)
    assert read.hand_times.tolist() == read.posture_times.tolist() == [*range(25)]


FAST, SLOW = 100 + np.arange(20) * 0.01, 100.003 + np.arange(5) * 0.033
JOINTS = [(t + 0.002, joints(t, finger=9, lift=-t, pan=t)) for t in FAST]
HANDS = [(t + 0.03, point(t, t)) for t in SLOW]
IN_BAG = Recording(
    NAMES, FAST, np.outer(FAST, [1, -1]), SLOW, np.column_stack([SLOW, [2] * 5, [3] * 5])
)


@pytest.mark.parametrize("storage", [StoragePlugin.SQLITE3, StoragePlugin.MCAP])
@pytest.mark.parametrize("hand", [point, pose])
def test_a_bag_is_read_from_its_folder_or_its_file(storage, hand, tmp_path):
    gripper = [(t, joints(t, finger=1)) for t in SLOW]
    topics = {
        "/arm/joint_states": JOINTS + gripper,
        "/head/joint_states": [(100, joints(100, neck=0))],
        "/arm/joint_commands": JOINTS[:3],
        "/marker": [(t + 0.03, hand(t, t)) for t in SLOW],
        "/arm/target": HANDS[:1],
    }
    folder = write_bag(tmp_path / "bag", topics, storage)
    for path in [folder, *folder.iterdir()]:
        recording = read_recording(path, NAMES)
        assert_same(recording, IN_BAG, atol=1e-8)
        assert recording.hand_frame == "camera"


@pytest.mark.parametrize("stamp", [lambda t: 0.0, lambda t: t + 5000])
def test_receipts_stand_in_for_missing_stamps_and_other_clocks(stamp, tmp_path):
    hands = [(t + 0.002, point(stamp(t), t)) for t in SLOW]
    path = write_bag(tmp_path / "bag", {"/joint_states": JOINTS, "/hand_position": hands})
    assert_same(read_recording(path, NAMES), IN_BAG, atol=0.003)


def test_joints_may_come_in_messages_of_their_own(tmp_path):
    apart = [(t, joints(t, lift=-t) if i % 2 else joints(t, pan=t)) for i, t in enumerate(FAST)]
    path = write_bag(tmp_path / "bag", {"/joint_states": apart, "/hand_position": HANDS})
    np.testing.assert_allclose(read_recording(path, NAMES).postures[1:-1], IN_BAG.postures[1:-1])


@pytest.mark.parametrize(
    ("topics", "cause"),
    [
        ({"/joint_states": JOINTS, "/target": HANDS}, "no topic .*PointStamped.*/target"),
        ({"/joint_states": [(1, joints(1, pan=0))], "/m": HANDS}, "no position for lift"),
        ({"/joint_states": JOINTS, "/m": [*HANDS, (101, point(101, 0.0, "map"))]}, "mixes the"),
    ],
)
def test_a_bag_that_cannot_be_used_names_the_cause(topics, cause, tmp_path):
    with pytest.raises(SureReachError, match=cause):
        read_recording(write_bag(tmp_path / "bag", topics), NAMES)


def test_one_of_two_markers_must_be_chosen(tmp_path):
    path = write_bag(tmp_path / "bag", {"/joint_states": JOINTS, "/a": HANDS[:2], "/b": HANDS})
    with pytest.raises(SureReachError, match=r"/a and /b .* --hand-topic"):
        read_recording(path, NAMES)
    assert_same(read_recording(path, NAMES, hand_topic="b"), IN_BAG, atol=1e-8)


@pytest.mark.parametrize("storage", [StoragePlugin.SQLITE3, StoragePlugin.MCAP])
def test_a_truncated_bag_is_refused(storage, tmp_path):
    folder = write_bag(tmp_path / "bag", {"/joint_states": JOINTS, "/m": HANDS}, storage)
    (file,) = folder.glob("bag*")
    file.write_bytes(file.read_bytes()[:1500])
    with pytest.raises(SureReachError, match="not a whole ROS 2 bag"):
        read_recording(folder, NAMES)


@pytest.mark.parametrize("remark", ['# moved, "a bit', ',,,,,"a pause', '0.5,,,,,"marker lost'])
def test_a_quote_in_a_row_without_data_does_not_swallow_the_next_row(remark, tmp_path):
    lines = ["time,a,x,y,z,note", "0,1,2,3,4,", remark, '1,1,2,3,4,"fine"', "2,1,2,3,4,"]
    (tmp_path / "r.csv").write_text("\n".join(lines))
    with pytest.raises(SureReachError, match="line 3 opens a quote"):
        read_recording(tmp_path / "r.csv", ["a"])
