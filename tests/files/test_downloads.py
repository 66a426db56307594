import hashlib

import pytest
import requests
from conftest import Quiet, serving

from compound_lib import load_compounds, open_study
from compound_lib.errors import DataWarning, UnavailableError
from compound_lib.files.downloads import fetch

NAME, CONTENT = "owner/repo/abc/file.txt", b"one\r\ntwo\r\n"
SHA256 = hashlib.sha256(CONTENT).hexdigest()


@pytest.fixture
def mirror(tmp_path, monkeypatch, no_data):
    """Serves the file, after as many failures as there are entries in `failures`."""
    file = tmp_path / "mirror" / NAME
    file.parent.mkdir(parents=True)
    file.write_bytes(CONTENT)

    class Flaky(Quiet):
        served, failures, requests = file, [], []
        wait = "0"

        def do_GET(self):
            self.requests.append(self.path)
            self.send_error(self.failures.pop()) if self.failures else super().do_GET()

        def end_headers(self):
            self.send_header("Retry-After", self.wait)
            super().end_headers()

    with serving(tmp_path / "mirror", Flaky) as url:
        monkeypatch.setenv("COMPOUND_LIB_MIRROR", url.rstrip("/"))
        yield Flaky


def test_retries_and_then_never_asks_again(mirror, no_data):
    mirror.failures.append(503)
    assert fetch(NAME, SHA256) == fetch(NAME, SHA256) == no_data / NAME
    assert (no_data / NAME).read_bytes() == CONTENT
    assert len(mirror.requests) == 2


def test_a_damaged_copy_is_replaced(mirror):
    fetch(NAME, SHA256).write_bytes(b"one")
    assert fetch(NAME, SHA256).read_bytes() == CONTENT


def test_a_wrong_download_is_not_kept(mirror, no_data):
    mirror.served.write_bytes(CONTENT[:-3])
    with pytest.raises(UnavailableError, match="wrong checksum"):
        fetch(NAME, SHA256)
    assert not (no_data / NAME).exists()


def test_a_read_only_data_folder_is_left_alone(mirror, no_data, monkeypatch):
    monkeypatch.setattr("compound_lib.files.downloads._writable", lambda folder: False)
    assert fetch(NAME, SHA256).read_bytes() == CONTENT
    assert not no_data.exists()


def test_offline_the_error_says_what_to_do(no_data):
    with pytest.raises(UnavailableError) as error:
        load_compounds("fares2016")
    for part in "nombank_train.conll", "http://127.0.0.1", str(no_data), "`sample`":
        assert part in str(error.value)


def test_only_unnamed_data_falls_back(no_data):
    with pytest.warns(DataWarning, match="the sample is used"):
        assert open_study().data == "sample"
    with pytest.raises(UnavailableError):
        open_study(data="fares2016")


def test_a_busy_server_is_waited_for_as_it_asks(mirror, monkeypatch):
    waits = []
    monkeypatch.setattr("time.sleep", waits.append)
    mirror.failures += [429] * 3
    mirror.wait = "40"
    assert fetch(NAME, SHA256).read_bytes() == CONTENT and waits == [40] * 3


def test_a_refusal_has_its_status_and_cause(mirror):
    mirror.failures += [429] * 3
    mirror.wait = "3600"
    with pytest.raises(UnavailableError, match="status 429: too many requests"):
        fetch(NAME, SHA256)
    assert len(mirror.requests) == 1


def test_a_certificate_that_is_not_trusted_is_named(mirror, monkeypatch):
    def refuse(*_, **__):
        raise requests.exceptions.SSLError("certificate verify failed")

    monkeypatch.setattr(requests.Session, "send", refuse)
    with pytest.raises(UnavailableError, match="certificate.*REQUESTS_CA_BUNDLE"):
        fetch(NAME, SHA256)


def test_others_may_read_a_download_as_they_may_any_new_file(mirror, tmp_path):
    (tmp_path / "new").touch()
    assert fetch(NAME, SHA256).stat().st_mode == (tmp_path / "new").stat().st_mode
