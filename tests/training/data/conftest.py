import pytest

from tagbeam.schemas.model_info import TokenizerSettings
from tagbeam.training.data.reader import Reader


@pytest.fixture
def read(tmp_path):
    def save_and_read(content, name="file.txt", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return Reader(**options).corpus(tmp_path / name, TokenizerSettings())

    return save_and_read
