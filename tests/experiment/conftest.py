import shutil

import pytest

from vpt.errors import VptError
from vpt.experiment.jspsych import library


@pytest.fixture(scope="session")
def jspsych(tmp_path_factory):
    """A folder of the real, pinned files."""
    try:
        files = library()
    except VptError as error:
        if shutil.which("npm"):
            raise
        pytest.skip(str(error))
    folder = tmp_path_factory.mktemp("jspsych")
    for name, content in files.items():
        (folder / name).write_bytes(content)
    return folder
