"""Real Scrapy, on a site of this process's own."""

import signal
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import keysieve as ks
from python_case import PythonCase
from scrapy import Request
from scrapy.utils.request import fingerprint

PAGES = 60


class Crawls(PythonCase):
    def setUp(self):
        super().setUp()
        test = self

        class Site(BaseHTTPRequestHandler):
            def do_GET(self):
                page = int(self.path[1:])
                test.fetched.append(page)
                if len(test.fetched) == 15 and test.interrupt:
                    test.crawler.send_signal(test.interrupt)
                    time.sleep(0.2)
                links = [n for n in (2 * page + 1, 2 * page + 2, page // 2, 0) if n < PAGES]
                body = "".join(f'<a href="/{n}#from-{page}">.</a>' for n in links)
                self.send_response(200)
                self.send_header("Content-Type", "text/html")
                self.end_headers()
                if test.crawler.poll() is None:
                    self.wfile.write(body.encode())

            def log_message(self, *_):
                pass

        self.site = ThreadingHTTPServer(("127.0.0.1", 0), Site)
        self.site.handle_error = lambda *_: None  # a killed crawler hangs up
        threading.Thread(target=self.site.serve_forever, args=[0.02]).start()
        self.addCleanup(self.site.server_close)
        self.addCleanup(self.site.shutdown)

    def crawl(self, directory, *more, interrupt=None):
        """Returns the pages that it fetched."""
        self.fetched, self.interrupt = [], interrupt
        url = f"http://127.0.0.1:{self.site.server_port}"
        words = [sys.executable, Path(__file__).with_name("spider.py"), url, directory, *more]
        with subprocess.Popen(words, stderr=subprocess.PIPE) as self.crawler:
            self.assertEqual(self.crawler.communicate(timeout=60)[1], b"")
        self.assertEqual(self.crawler.returncode, -9 if interrupt == signal.SIGKILL else 0)
        return self.fetched

    def test_without_a_job_directory(self):
        self.assertCountEqual(self.crawl(""), range(PAGES))

    def test_a_stop_and_a_resume_fetch_each_page_once(self):
        first = self.crawl("job", interrupt=signal.SIGINT)
        self.assertLess(len(first), PAGES)
        self.assertCountEqual(first + self.crawl("job"), range(PAGES))
        self.assertEqual(ks.seen_check("job/keysieve.seen").keys, PAGES)

    def test_after_a_kill_no_page_is_skipped(self):
        self.crawl("job", interrupt=signal.SIGKILL)
        self.assertEqual(ks.seen_check("job/keysieve.seen").keys, 0)
        self.assertEqual(set(self.crawl("job")), set(range(PAGES)))

    def test_a_kill_after_a_resume_loses_no_queued_request(self):
        first = self.crawl("job", interrupt=signal.SIGINT)
        for _ in range(2):
            self.crawl("job", interrupt=signal.SIGKILL)
            self.assertEqual(ks.seen_check("job/keysieve.seen").keys, len(first))
        self.assertEqual(set(first + self.crawl("job")), set(range(PAGES)))
        self.assertEqual(self.crawl("job"), [])

    def test_scrapys_own_file_is_imported(self):
        url = f"http://127.0.0.1:{self.site.server_port}"
        known = [fingerprint(Request(f"{url}/{page}")) for page in (2, 3, 4)]
        contents = {
            "binary": b"".join(b"\0\x14" + one for one in known) + b"\0\x14cut",
            "hex": "".join(f"{one.hex()}\n" for one in known) + "0a",
        }
        for name, content in contents.items():
            self.write(f"{name}/requests.seen", content)
            self.assertCountEqual(self.crawl(name), [0, 1])

    def test_requests_that_scrapy_could_not_save_are_forgotten(self):
        fetched = self.crawl("job", "lambdas", interrupt=signal.SIGINT)
        self.assertLess(len(fetched), PAGES)
        self.assertEqual(ks.seen_check("job/keysieve.seen").keys, len(fetched))
