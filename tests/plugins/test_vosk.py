import io
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from sylbus.errors import InputError, LimitError, NotFoundError, UnavailableError
from sylbus.recognizers.registry import load_recognizer
from sylbus.recognizers.vosk import models
from sylbus.recognizers.vosk.models import find_model
from sylbus.recognizers.vosk.recognizer import _sample_rate

NAME = "vosk-model-small-xx-0.1"


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


MODEL = {f"{NAME}/am/final.mdl": "weights", f"{NAME}/conf/mfcc.conf": "--sample-frequency=8000\n"}


@pytest.fixture(autouse=True)
def mirror(tmp_path, monkeypatch):
    requests = []

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            pass

        def do_GET(self):
            requests.append(self.path)
            super().do_GET()

    (site := tmp_path / "site").mkdir()
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=site)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        monkeypatch.setenv("SYLBUS_VOSK_URL", f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setenv("SYLBUS_CACHE_DIR", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield SimpleNamespace(file=site / f"{NAME}.zip", requests=requests, server=server)
        server.shutdown()


def test_a_model_is_downloaded_once_however_many_start(mirror):
    mirror.file.write_bytes(zipped(MODEL))
    with ThreadPoolExecutor(4) as pool:
        [folder] = set(pool.map(find_model, [NAME] * 8))
    assert (folder / "am/final.mdl").read_text() == "weights"
    assert _sample_rate(folder) == 8000
    assert mirror.requests == [f"/{NAME}.zip"]


def test_an_archive_cannot_write_outside_its_folder(mirror, tmp_path):
    link = zipfile.ZipInfo(f"{NAME}/link")
    link.external_attr = 0o120777 << 16
    strays = {"../../../stray": "x", str(tmp_path / "stray"): "x", link: str(tmp_path)}
    mirror.file.write_bytes(zipped(MODEL | strays))
    assert not (find_model(NAME) / "link").is_symlink()
    assert not list(tmp_path.rglob("stray"))


@pytest.mark.parametrize(
    ("content", "kind", "cause"),
    [
        (None, NotFoundError, "has no Vosk model"),
        (zipped(MODEL)[:-30], UnavailableError, "damaged"),
        (zipped({"README": "hello"}), InputError, "final.mdl is missing"),
        (zipped({"zeros": bytes(20_000)}), LimitError, "limit"),
        (bytes(20_000), LimitError, "limit"),
    ],
    ids=["absent", "cut short", "no model", "large unpacked", "large"],
)
def test_a_failed_download_leaves_nothing(mirror, monkeypatch, tmp_path, content, kind, cause):
    monkeypatch.setattr(models, "MAX_BYTES", 10_000)
    if content:
        mirror.file.write_bytes(content)
    with pytest.raises(kind, match=cause):
        find_model(NAME)
    assert {path.name for path in (tmp_path / "cache/vosk").iterdir()} <= {f"{NAME}.lock"}
    mirror.file.write_bytes(zipped(MODEL))
    assert find_model(NAME).is_dir()


def test_an_unreachable_server_is_unavailable(mirror):
    mirror.server.shutdown()
    mirror.server.server_close()
    with pytest.raises(UnavailableError, match="cannot download"):
        find_model(NAME)


@pytest.mark.parametrize("name", ["models/absent", "vosk-model-x/../y", f"{NAME}.zip"])
def test_only_a_models_name_is_asked_for(mirror, name):
    with pytest.raises(NotFoundError, match="neither"):
        find_model(name)
    assert not mirror.requests


def test_a_model_that_vosk_rejects_is_one_error(mirror):
    mirror.file.write_bytes(zipped(MODEL))
    with pytest.raises(InputError, match="cannot load the model"):
        load_recognizer(f"vosk:{NAME}")


def test_another_language_needs_its_model_named():
    with pytest.raises(InputError, match="name a Vosk model"):
        load_recognizer("vosk", language="de")
