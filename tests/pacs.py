"""A throwaway Orthanc on loopback, a faulty network in front of it, and DICOM files to put in it."""

import io
import json
import shutil
import subprocess
import tempfile
import threading
import uuid
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx
import numpy as np
import pydicom
import pytest

from tests.databases import free_port
from tests.support import eventually, require

PLUGIN = Path("/usr/share/orthanc/plugins/libOrthancDicomWeb.so")


def radiograph(patient, date, number=0, pixels=None, **tags):
    """A chest radiograph. The same patient and date make the same study; `number` tells its images apart."""
    file, place = pydicom.Dataset(), [patient, date]
    seed = list(f"{patient}{date}{number}".encode())
    pixels = np.random.default_rng(seed).integers(0, 4000, (64, 64)) if pixels is None else pixels
    file.SpecificCharacterSet = "ISO_IR 192"
    file.SOPClassUID = pydicom.uid.ComputedRadiographyImageStorage
    file.set_pixel_data(pixels.astype(np.uint16), "MONOCHROME2", 12)
    file.StudyInstanceUID = pydicom.uid.generate_uid(entropy_srcs=place)
    file.SeriesInstanceUID = pydicom.uid.generate_uid(entropy_srcs=[*place, f"series {number}"])
    file.SOPInstanceUID = pydicom.uid.generate_uid(entropy_srcs=[*place, f"image {number}"])
    file.update({"PatientID": patient, "PatientName": "Abara^Ann", "PatientBirthDate": "19570203"})
    file.update({"StudyDate": date, "StudyDescription": "Chest", "BodyPartExamined": "CHEST"})
    file.update({"Modality": "CR", "ViewPosition": "PA"} | tags)
    return file


class Orthanc:
    """Serves DICOMweb at `url`, to whoever has the password."""

    def __init__(self):
        program = shutil.which("Orthanc") or shutil.which("Orthanc", path="/usr/sbin")
        require(program and PLUGIN.exists(), "Orthanc with its DICOMweb plugin")
        self.folder, self.port = Path(tempfile.mkdtemp()), free_port()
        self.user, self.password = "medrounds", uuid.uuid4().hex
        self.url = f"http://127.0.0.1:{self.port}/dicom-web"
        settings = {
            "StorageDirectory": str(self.folder),
            "IndexDirectory": str(self.folder),
            "Plugins": [str(PLUGIN)],
            "HttpPort": self.port,
            "HttpThreadsCount": 8,
            "RemoteAccessAllowed": False,  # It cannot bind one address, but refuses all others.
            "DicomServerEnabled": False,
            "AuthenticationEnabled": True,
            "RegisteredUsers": {self.user: self.password},
            "SyncStorageArea": False,
            "DefaultEncoding": "Utf8",
        }
        (self.folder / "orthanc.json").write_text(json.dumps(settings))
        command = [program, f"--logfile={self.folder / 'log'}", self.folder / "orthanc.json"]
        self._process = subprocess.Popen(command)
        self._admin = httpx.Client(
            base_url=f"http://127.0.0.1:{self.port}",
            auth=(self.user, self.password),
            trust_env=False,
            timeout=60,
        )
        eventually(self._is_up)

    @property
    def environment(self):
        """The variables that name this PACS to MedRounds."""
        settings = {"URL": self.url, "USER": self.user, "PASSWORD": self.password}
        return {f"MEDROUNDS_PACS_{name}": value for name, value in settings.items()}

    def store(self, *files):
        for file in files:
            file.save_as(content := io.BytesIO(), enforce_file_format=True)
            self._admin.post("/instances", content=content.getvalue()).raise_for_status()

    def clear(self):
        for patient in self._admin.get("/patients").json():
            self._admin.delete(f"/patients/{patient}").raise_for_status()

    def _is_up(self):
        assert self._process.poll() is None, (self.folder / "log").read_text()
        with suppress(httpx.TransportError):
            return self._admin.get("/system").is_success

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._admin.close()
        self._process.kill()
        self._process.wait()
        shutil.rmtree(self.folder)


class Network(ThreadingHTTPServer):
    """Passes requests on to `orthanc`, and lists them in `requests`. Tests replace the three hooks.

    `rewrite` changes a request's path, `answer` may give a status and headers in the server's
    place, and where `drops` is true the connection is closed halfway through the reply.
    """

    def __init__(self, orthanc):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.upstream = httpx.Client(base_url=f"http://127.0.0.1:{orthanc.port}", trust_env=False)
        self.url, self.requests = f"http://127.0.0.1:{self.server_port}/dicom-web", []
        self.rewrite, self.answer, self.drops = lambda path: path, lambda _: None, lambda _: False
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
        self.upstream.close()


class _Relay(BaseHTTPRequestHandler):
    def do_GET(self):
        network, body = self.server, b""
        network.requests.append(self.path)
        if answer := network.answer(self):
            status, headers = answer
        else:
            sent = {k: self.headers[k] for k in ("Accept", "Authorization") if k in self.headers}
            reply = network.upstream.get(network.rewrite(self.path), headers=sent)
            status, body = reply.status_code, reply.content
            headers = {"Content-Type": reply.headers.get("Content-Type", "text/plain")}
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if network.drops(self.path) else body)

    def log_message(self, *_):
        pass


@pytest.fixture(scope="session")
def orthanc():
    with Orthanc() as server:
        yield server


@pytest.fixture
def pacs(orthanc, monkeypatch):
    """An empty PACS, which this process and its children are set up to use."""
    orthanc.clear()
    for name, value in orthanc.environment.items():
        monkeypatch.setenv(name, value)
    return orthanc
