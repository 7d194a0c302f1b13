"""The pages' files, from memory. Their address holds their hash, so browsers keep them for good."""

import hashlib
import posixpath
import re
from pathlib import Path

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

PAGES = {"/": "live"} | {f"/{n}": n for n in ("calls", "call", "search", "try", "teach", "system")}

_FOLDER = Path(__file__).parent / "static"
_TYPES = {
    ".js": "text/javascript",
    ".css": "text/css",
    ".svg": "image/svg+xml",
    ".woff2": "font/woff2",
}
_STYLES = ("theme", "elements", "frame", "layout", "marks", "lists", "call", "pages", "narrow")
_SHEETS = ("vendor/uPlot.min.css", *(f"styles/{name}.css" for name in _STYLES))  # sent as one
_FOREVER = {"cache-control": "max-age=31536000, immutable"}


class Assets:
    def __init__(self) -> None:
        paths = sorted(path for path in _FOLDER.rglob("*") if path.suffix in _TYPES)
        self._files = {path.relative_to(_FOLDER).as_posix(): path.read_bytes() for path in paths}
        self._files["styles/all.css"] = b"\n".join(self._files.pop(name) for name in _SHEETS)
        self.prefix = f"/static/{hashlib.sha256(b''.join(self._files.values())).hexdigest()[:12]}/"

    async def serve(self, request: Request) -> Response:
        name = request.path_params["name"]
        if name not in self._files:
            raise HTTPException(404)
        return Response(self._files[name], headers=_FOREVER, media_type=_TYPES[Path(name).suffix])

    def frame(self, page: str) -> str:
        """The HTML, naming all the modules of a page so that they load at once, not in a chain."""
        modules = ["main.js", f"pages/{page}.js"]
        for module in modules:
            for found in re.findall(r' from "(\..+)";$', self._files[module].decode(), re.M):
                name = posixpath.normpath(posixpath.join(posixpath.dirname(module), found))
                if name not in modules:
                    modules.append(name)
        links = "".join(f'<link rel="modulepreload" href="/static/{name}">' for name in modules[1:])
        html = (_FOLDER / "index.html").read_text("utf-8").replace("<!-- modules -->", links)
        return html.replace('"/static/', f'"{self.prefix}')
