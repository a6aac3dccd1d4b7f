"""Replies kept on disk, so that nothing is asked for twice and an interrupted run goes on where it stopped."""

import hashlib
import math
import os
import sys
import time
from contextlib import suppress
from pathlib import Path

from dendrofit.climate.replies import Reply, parse_reply
from dendrofit.climate.service import Service
from dendrofit.errors import OutputError, ServiceError
from dendrofit.files import Location, staged

_PATIENCE = 30 * 86_400  # seconds after which a last year that was not yet produced is asked for again


class Cache:
    def __init__(self, service: Service, folder: Location | None = None) -> None:
        self.service, self.folder = service, Path(folder).expanduser() if folder else _usual_folder()
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise OutputError(
                f"Cannot make the cache {self.folder}: {error.strerror}. Choose one with --cache."
            ) from error

    def reply(self, codes: tuple[str, ...], lat: float, lon: float, years: range) -> Reply:
        query = {"parameters": ",".join(codes), "community": "AG", "latitude": f"{lat:g}", "longitude": f"{lon:g}"}
        query |= {"start": str(years[0]), "end": str(years[-1]), "format": "JSON"}
        path = self.folder / f"{hashlib.sha256(f'{self.service.url} {query}'.encode()).hexdigest()[:32]}.json"
        with suppress(OSError):
            if kept := _holding(codes, path.read_bytes()):
                is_final = all(math.isfinite(kept.annual[code].get(years[-1], math.nan)) for code in codes)
                if is_final or time.time() < path.stat().st_mtime + _PATIENCE:
                    return kept
        if not (reply := _holding(codes, content := self.service.get(query))):
            raise ServiceError(
                f"The reply from {self.service.url.host} is not the POWER data that was asked for. "
                "If this network needs a sign-in, do that first; otherwise try again later."
            )
        with staged(path) as (draft,):
            draft.write_bytes(content)
        return reply


def _holding(codes: tuple[str, ...], content: bytes) -> Reply | None:
    return reply if (reply := parse_reply(content)) and reply.annual.keys() >= set(codes) else None


def _usual_folder() -> Path:
    given = os.environ.get("LOCALAPPDATA" if sys.platform == "win32" else "XDG_CACHE_HOME")
    return Path(given or Path.home() / ("Library/Caches" if sys.platform == "darwin" else ".cache")) / "dendrofit/power"
