"""The company's proxy is a loopback stand-in that answers by itself, and dials nothing."""

import asyncio
from contextlib import closing
from socketserver import StreamRequestHandler
from types import SimpleNamespace

import pytest

from expertbank.candidates.gates import check_demo_link
from expertbank.candidates.network.company_proxy import CompanyProxy
from expertbank.candidates.options import GradeOptions
from expertbank.errors import UserError
from tests.candidates.sites import HOST
from tests.support.loopback import Loopback, read_head

PUBLIC = "172.32.0.1"


class _Tunnel(StreamRequestHandler):
    def handle(self):
        company = self.server.owner
        company.asked.append(read_head(self.rfile).decode())
        self.wfile.write(f"HTTP/1.1 {company.status} -\r\n\r\n".encode())
        if company.status == 200:
            company.asked.append(read_head(self.rfile).decode())
            self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nvideo")


@pytest.fixture
def company():
    company = SimpleNamespace(asked=[], status=200)
    with closing(Loopback(_Tunnel, company)) as server:
        company.environment = {"https_proxy": server.url.replace("//", "//ada:p%40ss@")}
        yield company


def gate(company, url, **options):
    via = CompanyProxy.from_environment(company.environment)
    return asyncio.run(check_demo_link(url, GradeOptions(company_proxy=via, **options)))


def test_the_proxy_is_given_the_checked_address_and_never_a_name(company, names):
    names["video.example.com"] = [PUBLIC]
    assert gate(company, "http://video.example.com/a.mp4")[0] == "pass"
    connect, request = company.asked
    assert connect.startswith(f"CONNECT {PUBLIC}:80 ")
    assert ("Basic YWRhOnBAc3M=" in connect, "YWRh" in request, "video.example.com" in request) == (True, False, True)


def test_what_the_guard_refuses_or_cannot_check_never_gets_to_the_proxy(company, names, serve):
    site = serve(lambda asked: "video")
    names["sly.example.com"] = ["127.0.0.1"]
    assert gate(company, f"http://sly.example.com:{site.port}/")[0] == "failed"
    assert "on this side of the company's proxy" in gate(company, "http://unknown.example.com/")[1]
    assert gate(company, site.url, allowed_hosts={HOST: "127.0.0.1"})[0] == "pass", "a staging host is dialled directly"
    assert (company.asked, len(site.asked)) == ([], 1)


@pytest.mark.browser
def test_a_proxy_that_will_not_let_us_out_costs_the_candidate_nothing(grade, company, names, monkeypatch):
    company.status, names["app.example.com"] = 407, [PUBLIC]
    monkeypatch.setenv("https_proxy", company.environment["https_proxy"])
    monkeypatch.setenv("no_proxy", "other.example.com")
    card = grade("App: http://app.example.com", "--final").json
    assert (card["verdict"], card["score"], "proxy answers HTTP 407" in card["reason"]) == ("inconclusive", None, True)


def test_the_usual_variables_are_read():
    via = CompanyProxy.from_environment({"HTTP_PROXY": "proxy.example:3128", "NO_PROXY": "localhost, .corp.example"})
    assert (via.port, via.carries("a.corp.example"), via.carries("a.example")) == (3128, False, True)
    with pytest.raises(UserError, match="HTTPS_PROXY: not an HTTP proxy"):
        CompanyProxy.from_environment({"HTTPS_PROXY": "socks5://ada:secret@proxy.example:1080"})
