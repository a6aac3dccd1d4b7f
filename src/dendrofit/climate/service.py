"""Requests to NASA POWER: the only use of the internet in dendrofit."""

import ipaddress
import time

import httpx

from dendrofit import progress
from dendrofit.errors import ServiceError
from dendrofit.version import __version__

TIMEOUT = 60.0  # seconds
WAITS = (2.0, 4.0, 8.0, 16.0, 32.0, 64.0)  # seconds before each further attempt
LONGEST_WAIT = 300.0  # if the service asks for more, the user had better come back
_RESUME = "What has arrived is cached, so the same command will go on from there."


class Service:
    def __init__(self, url: str) -> None:
        try:
            self.url = httpx.URL(url)
            if self.url.scheme not in ("http", "https") or not self.url.host:
                raise ValueError("it must begin with https:// and a host")
            agent = {"User-Agent": f"dendrofit/{__version__}"}
            # A proxy cannot reach this computer's own servers.
            self._client = httpx.Client(timeout=TIMEOUT, headers=agent, trust_env=not _is_loopback(self.url.host))
        except (httpx.InvalidURL, ValueError, ImportError, OSError) as error:
            raise ServiceError(f"Cannot use the address {url!r}: {error}. Check it and any proxy settings.") from error

    def close(self) -> None:
        self._client.close()

    def get(self, query: dict[str, str]) -> bytes:
        """A successful reply's body. Throttling, time-outs and the server's own faults are waited out."""
        host = self.url.host
        for wait in (*WAITS, None):
            asked = 0.0
            try:
                response = self._client.get(self.url, params=query)
            except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
                raise ServiceError(
                    f"Cannot reach {host} ({error}). Check the internet connection and any proxy, "
                    f"or give files downloaded from POWER with --power. {_RESUME}"
                ) from error
            except httpx.TimeoutException:
                trouble = f"did not answer in {TIMEOUT:g} s"
            except httpx.RequestError:
                trouble = "broke off its reply"
            else:
                if (status := response.status_code) == httpx.codes.OK:
                    return response.content
                if status != httpx.codes.TOO_MANY_REQUESTS and not response.is_server_error:
                    raise ServiceError(
                        f"{host} refused the request for {query['start']}-{query['end']} at {query['latitude']}, "
                        f"{query['longitude']} (HTTP {status}): {_reason(response)}. Check the years and coordinates."
                    )
                trouble = f"is {'out of order' if response.is_server_error else 'limiting requests'} (HTTP {status})"
                asked = float(after) if (after := response.headers.get("Retry-After", "")).isdecimal() else 0.0
            if wait is None or asked > LONGEST_WAIT:
                break
            progress.report(f"{host} {trouble}; waiting {max(wait, asked):g} s")
            time.sleep(max(wait, asked))
        raise ServiceError(f"{host} {trouble}. Try again later. {_RESUME}")


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _reason(response: httpx.Response) -> str:
    try:
        messages = response.json()["messages"]
    except ValueError, LookupError, TypeError:
        messages = None
    text = " ".join(map(str, messages)) if isinstance(messages, list) else str(messages or "")
    return "".join(filter(str.isprintable, text))[:500].rstrip(". ") or response.reason_phrase
