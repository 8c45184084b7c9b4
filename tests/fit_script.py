"""A user's training script, which the tests kill, resume and launch under torchrun."""

import json
import os
import signal
import sys
from itertools import count

import lgnkm_nb as lk
from lgnkm_nb.training import checkpoints
from lgnkm_nb.training.trainer import Trainer


def fit(**options):
    fields = lk.simulate("burgers", n_trajectories=12, n_frames=9, shape=24, dt=0.2, device="cpu", progress=False)
    model = lk.LGNKM(3, 3, rank=6, width=8, depth=1, hidden=8, batch_size=43)  # the last batch is one window
    return model.fit(fields, device="cpu", progress=False, validation=0.05, **options)


def signal_on_call(owner, name, number, signal_name):
    original, calls = getattr(owner, name), count(1)

    def wrapped(*arguments):
        if next(calls) == number:
            os.kill(os.getpid(), getattr(signal, signal_name))
        return original(*arguments)

    setattr(owner, name, wrapped)


if __name__ == "__main__":
    options = json.loads(sys.argv[1])
    if options.pop("save_every_step", False):
        checkpoints.Saver.save_if_due = checkpoints.Saver.save
    if stop := options.pop("stop", None):
        signal_on_call({"step": Trainer, "fsync": os}[stop[0]], *stop)
    for number, call in enumerate(options["calls"]):
        fit(**call).save(f"model-{number}-{os.environ.get('RANK', 0)}.safetensors")
