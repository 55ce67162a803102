import fcntl
import os
import shutil

import pytest

from tests.support.clients import PROGRAMS, SECTIONS, build
from tests.support.programs import require


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """Gives the folder of a language's project, which is built once for all workers."""
    shared = tmp_path_factory.getbasetemp()
    shared = shared.parent if "PYTEST_XDIST_WORKER" in os.environ else shared

    def built(language):
        require(*PROGRAMS[language])
        folder = shared / f"client-{language}"
        with open(f"{folder}.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not (folder / "printed").exists():
                shutil.rmtree(folder, ignore_errors=True)
                build(language, folder)
        return folder

    return built


@pytest.fixture(scope="module", params=SECTIONS)
def language(request):
    return request.param
