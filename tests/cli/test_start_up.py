import json
import os
import subprocess
import sys

import pandas as pd
import pytest

from streamcredal.classifiers.recipes import class_of
from streamcredal.kernels.compiling import LARGE_JOB
from tests.samples import CREDAL_KINDS, ROOT, mixed_stream


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "streamcredal", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "argparse" in imported
    assert not imported & {"numpy", "numba", "river", "rich", "pyarrow"}


def python(*arguments, cache=None):
    environment = os.environ | ({"NUMBA_CACHE_DIR": str(cache)} if cache else {})
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(
        command, env=environment, cwd=ROOT, capture_output=True, text=True, check=True
    )


@pytest.mark.parametrize("kind", CREDAL_KINDS)
def test_a_small_first_run_compiles_nothing_and_answers_alike(kind, tmp_path):
    X, y = mixed_stream(200)
    pd.DataFrame(X).assign(y=y).to_csv(tmp_path / "t.csv", index=False)
    run = ["-m", "streamcredal", "run", tmp_path / "t.csv", "--target", "y", "--classifier", kind]
    cold, warm = (
        python(*run, "--explain", "--predictions", tmp_path / name, cache=cache)
        for name, cache in (("cold.csv", tmp_path / "cache"), ("warm.csv", None))
    )
    assert (cold.stdout, cold.stderr, warm.stderr) == (warm.stdout, "", "")
    assert (tmp_path / "cold.csv").read_text() == (tmp_path / "warm.csv").read_text()
    assert not list((tmp_path / "cache").rglob("*.nbc"))


def probabilities_along_a_stream(kind):
    model, probabilities = class_of(kind)(coverage=0.9, window=60), []
    for x, y in zip(*mixed_stream(100), strict=True):
        probabilities += [len(model.predict_set_one(x)), *model.predict_proba_one(x).values()]
        model.learn_one(x, y)
    return probabilities + [test.chance_of_single for test in model.next_tests({"age": 70})]


@pytest.mark.parametrize("kind", CREDAL_KINDS)
def test_the_first_library_calls_are_interpreted_and_answer_alike(kind, tmp_path):
    code = f"from {__name__} import *; print(json.dumps(probabilities_along_a_stream({kind!r})))"
    done = python("-W", "error::RuntimeWarning", "-c", code, cache=tmp_path)
    assert json.loads(done.stdout) == pytest.approx(probabilities_along_a_stream(kind), abs=1e-12)
    assert (done.stderr, list(tmp_path.rglob("*.nbc"))) == ("", [])


@pytest.mark.parametrize(
    "work",
    [
        f"size = {LARGE_JOB + 1}",
        "size, jit.POLICY.patience = 1, 1e-9",
    ],
    ids=["a large job", "many small ones"],
)
def test_compiling_is_announced_once_and_needs_no_writable_cache(work, tmp_path):
    (tmp_path / "file").touch()
    code = f"""
import numba, numpy as np
from streamcredal.kernels import coding, jit
assert numba.njit(lambda: 1)() == 1  # the user's own code is compiled as ever, with no word
{work}
for _ in range(3):
    coding.look_up(np.ones(1), np.zeros(size, int), np.zeros(size))
print(sum(len(kernel.signatures) for kernel in jit.POLICY.kernels))
"""
    done = python("-c", code, cache=tmp_path / "file" / "unwritable even by root")
    assert (done.stdout, done.stderr.count("Compiling")) == ("1\n", 1)
    assert "NUMBA_CACHE_DIR" in done.stderr


def test_compile_leaves_no_kernel_out():
    code = """
from streamcredal.cli import main
from streamcredal.kernels.jit import POLICY
main(["compile"])
print(json.dumps({kernel.__name__: len(kernel.signatures) for kernel in POLICY.kernels}))
"""
    signatures = json.loads(python("-c", "import json" + code).stdout.splitlines()[-1])
    assert [name for name, count in signatures.items() if not count] == []
    assert {signatures[name] for name in signatures if "_record" in name} == {2}
