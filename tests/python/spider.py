"""Crawls a test's site: spider.py URL JOBDIR [CALLBACKS]. Page n links to 2n + 1, 2n + 2 and back."""

import sys

import scrapy
from scrapy.crawler import CrawlerProcess


class Spider(scrapy.Spider):
    name = "tree"

    async def start(self):
        yield scrapy.Request(sys.argv[1] + "/0")

    def parse(self, response):
        # Scrapy cannot save a request whose callback is no method.
        callback = (lambda page: self.parse(page)) if sys.argv[3:] else None
        yield from response.follow_all(css="a", callback=callback)


settings = {
    "DUPEFILTER_CLASS": "keysieve.scrapy.DupeFilter",
    "JOBDIR": sys.argv[2] or None,
    "CONCURRENT_REQUESTS": 1,
    "LOG_LEVEL": "ERROR",
    "TELNETCONSOLE_ENABLED": False,
    "REMOTE_CONTROL_ENABLED": False,
    "HTTPPROXY_ENABLED": False,
}
process = CrawlerProcess(settings)
process.crawl(Spider)
process.start()
