"""Advice for users whose data is in a format that is not read."""

from collections.abc import Iterable
from pathlib import Path

from bench_plugins.datasets.files import suffix_of

READABLE = (
    "Give a folder for each class, pictures with a labels.csv, IDX files, an .npz, .npy, .csv, "
    ".tsv or .amat file, recordings of spikes, or a zip or tar archive of any of these."
)
_SAVE = "numpy.savez('data.npz', images=images, labels=labels)"
SAVE_EVENTS = (
    "save each recording in the folder of its class with numpy.savez(FILE, t_us=t, x=x, y=y, p=p)."
)
STEPS = {
    (".xlsx", ".xls", ".xlsm", ".ods", ".numbers"): "Save the sheet as 'CSV UTF-8'.",
    (".parquet",): (
        "Convert it with pandas.read_parquet(FILE).to_csv('data.csv'). If it holds encoded "
        "pictures, load it in Python and pass data=(images, labels) to bench_core.run."
    ),
    (".feather", ".arrow"): "Convert it with pandas.read_feather(FILE).to_csv('data.csv').",
    (".json", ".jsonl"): "Convert it with pandas.read_json(FILE).to_csv('data.csv').",
    (".mat",): f"Load it with scipy.io.loadmat, and save its arrays with {_SAVE}.",
    (".arff",): f"Load it with scipy.io.arff.loadarff, and save its arrays with {_SAVE}.",
    (".pt", ".pth"): f"Load it with torch.load, and save its tensors with {_SAVE}.",
    (".joblib", ".pickle"): f"Load it in Python, and save its arrays with {_SAVE}.",
    (".tfrecord", ".tfrecords"): f"Load it with TensorFlow, and save its arrays with {_SAVE}.",
    (".7z", ".rar", ".bz2", ".xz", ".zst"): "Unpack it, and give the file or folder that it holds.",
    (".heic", ".avif", ".jp2", ".svg", ".dcm", ".nii"): "Convert the pictures to PNG.",
    (".aedat", ".aedat4"): f"Load the events, as with tonic.io, and {SAVE_EVENTS}",
    (".mp3", ".flac", ".ogg", ".m4a"): "Convert the sounds to WAV, as with ffmpeg -i FILE out.wav.",
}


def advice(files: Iterable[Path]) -> str:
    """Says how to convert the first file of a known format, or else lists what can be read."""
    for file in files:
        for suffixes, step in STEPS.items():
            if suffix_of(file) in suffixes:
                return f"The format of {file.name} is not read. {step}"
    return READABLE
