"""For Scrapy's settings: DUPEFILTER_CLASS = "keysieve.scrapy.DupeFilter"."""

from pathlib import Path
from typing import Any, Self

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.dupefilters import RFPDupeFilter

from ._scrapy_job import JobState
from ._structures import ExactSet


class DupeFilter(RFPDupeFilter):
    """Holds Scrapy's own fingerprints in seen-sets under JOBDIR, or without one in memory."""

    def __init__(self, crawler: Crawler) -> None:
        debug = crawler.settings.getbool("DUPEFILTER_DEBUG")
        super().__init__(None, debug, fingerprinter=crawler.request_fingerprinter)
        self._crawler = crawler
        self._state: ExactSet | JobState
        if job_directory := crawler.settings.get("JOBDIR"):
            self._state = JobState(
                Path(job_directory), crawler.settings.get("KEYSIEVE_MEMORY", "1G")
            )
            # A redirect sends only the first signal, and a cached response only the second.
            crawler.signals.connect(self._mark_fetched, signals.response_downloaded)
            crawler.signals.connect(self._mark_fetched, signals.response_received)
        else:
            self._state = ExactSet()

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def request_seen(self, request: Request) -> bool:
        return not self._state.add(self.fingerprinter.fingerprint(request))

    def close(self, reason: str) -> None:
        if isinstance(self._state, JobState):
            self._crawler.signals.disconnect(self._mark_fetched, signals.response_downloaded)
            self._crawler.signals.disconnect(self._mark_fetched, signals.response_received)
            self._state.commit(self._pop_unsaved_requests(), is_finished=reason == "finished")

    def _mark_fetched(self, request: Request) -> None:
        if isinstance(self._state, JobState):
            self._state.mark_fetched(self.fingerprinter.fingerprint(request))

    def _pop_unsaved_requests(self) -> list[bytes]:
        """Requests that cannot be serialised wait in memory, and end with the process."""
        queue: Any = getattr(getattr(self._crawler.engine, "scheduler", None), "mqs", None)
        requests = iter(queue.pop, None) if queue else ()
        return [self.fingerprinter.fingerprint(r) for r in requests if not r.dont_filter]
