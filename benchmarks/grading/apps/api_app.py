"""A library's API and MCP server, with no page. Run in the benchmark's own environment."""

import os
import sys

import uvicorn
from fastapi import FastAPI, HTTPException
from mcp.server import MCPServer
from mcp.server.transport_security import TransportSecuritySettings
from pydantic import BaseModel

FAULTS = os.environ["FAULTS"].split()
FIRST = ("Salt", "Winter", "Glass", "Iron", "Quiet", "Amber", "Hollow")
SECOND = ("Harbour", "Orchard", "Letters", "Crossing", "Garden", "Signal", "Tide", "Archive", "Road", "Choir", "Mill")
BOOKS = [
    {"id": n, "title": f"{FIRST[n % 7]} {SECOND[n % 11]}, volume {n // 77 + 1}", "year": 1900 + n * 13 % 120}
    for n in range(3000)
]
server, loans = MCPServer("Library"), []


@server.tool()
def search_books(words: str) -> list[dict]:
    """The first five books whose titles hold the words."""
    return [book for book in BOOKS if "search" in FAULTS or words.lower() in book["title"].lower()][:5]


@server.tool()
def late_fee(days: int) -> str:
    """The fee for a book that is this many days late."""
    return f"{days * (25 if 'fee' in FAULTS else 20)} pence"


class Loan(BaseModel):
    book: int
    reader: str


tools = server.streamable_http_app(transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False))
app = FastAPI(title="Library", lifespan=lambda _: server.session_manager.run(), docs_url=None, redoc_url=None)


@app.get("/books")
def list_books(limit: int = 20, offset: int = 0):
    books = BOOKS[:5] if "catalogue" in FAULTS else BOOKS
    return {"total": len(books), "items": books[offset : offset + limit]}


@app.get("/books/{number}")
def get_book(number: int):
    if number not in range(len(BOOKS)) and "missing" not in FAULTS:
        raise HTTPException(404, "No such book")
    return BOOKS[number % len(BOOKS)]


@app.post("/loans", status_code=201)
def lend(loan: Loan):
    loans.extend([] if "loans" in FAULTS else [loan])
    return loan


@app.get("/loans")
def list_loans():
    return loans


app.mount("/", tools)
uvicorn.run(app, host="127.0.0.1", port=int(sys.argv[1]), log_level="error")
