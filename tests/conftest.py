import pandas as pd
import pytest
from helpers import ROOT
from hypothesis import settings

import bnlab
from bnlab.cli.main import main

settings.register_profile("quick", max_examples=60, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def lab():
    """The Asia lab's training and test rows."""
    data = pd.read_csv(ROOT / "scripts" / "data" / "asia.csv")
    return [data[data["split"] == part].drop(columns="split") for part in ("train", "test")]


@pytest.fixture(scope="session")
def asia():
    return bnlab.load_network("asia")


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Run a command in a scratch folder: its exit status, output and error output."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return stop.value.code, *capsys.readouterr()

    return run
