"""A plant catalogue: an answer to ../assignments/plant-catalogue.md that needs only the standard library.

Run `python app.py`, then open http://localhost:3000. Wishes are kept until it stops.
"""

from contextlib import contextmanager
from dataclasses import dataclass, field
from html import escape
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import product
from pathlib import Path
from threading import Thread
from urllib.parse import parse_qsl, urlencode, urlsplit

PAGE_SIZE = 20
RECORDING = Path(__file__).with_name("demo.webm")
ADVICE = "Keep the soil moist, and the plant out of direct sun."

KINDS = ("Aloe", "Begonia", "Calathea", "Dahlia", "Fuchsia", "Hosta", "Iris", "Jasmine", "Lupin", "Peony", "Salvia")
LOOKS = ("Amber", "Blush", "Copper", "Dusk", "Ember", "Frost", "Gold", "Harbour", "Ivory", "Jade", "Lilac", "Moss")
FORMS = ("Bell", "Cloud", "Crown", "Dance", "Dream", "Flame", "Glow", "Lace", "Mist", "Queen", "Star", "Wave")
VARIETIES = [f"{kind} {look} {form}" for look, form, kind in product(LOOKS, FORMS, KINDS)]

STYLE = """
body { font: 16px system-ui; margin: 0; color: #223 }
nav { background: #2d5a3d; padding: 14px 32px }
nav a { color: #fff; margin-right: 24px; text-decoration: none }
main { padding: 4px 32px }
table { border-collapse: collapse; width: 100% }
td, th { text-align: left; padding: 6px; border-bottom: 1px solid #dde }
input, button { font: inherit; padding: 4px 10px }
"""


@dataclass
class Plant:
    id: int
    name: str
    price: float
    left: int


# Made up, in place of the garden centre's spreadsheet.
STOCK = [
    Plant(number, name, price=len(name) * 0.75, left=number % 37 + 1)
    for number, name in enumerate(["Maidenhair fern", "Snake plant", *VARIETIES])
]


@dataclass
class Response:
    body: str | bytes = ""
    status: int = 200
    headers: dict = field(default_factory=dict)


class Catalogue:
    def __init__(self, stock=STOCK):
        self.plants = {str(plant.id): plant for plant in stock}
        self.wishes = []

    def respond(self, path, query, form):
        match path.strip("/").split("/"):
            case [""] | ["plants"]:
                page = query.get("page", "")
                return self.plant_list(query.get("q", ""), max(int(page), 1) if page.isdecimal() else 1)
            case ["plants", number] if number in self.plants:
                return self.care_advice(self.plants[number])
            case ["plants.csv"]:
                return self.export(self.plants.values())
            case ["wishes"]:
                return self.save_wish(form["plant"]) if "plant" in form else self.wish_list(self.wishes)
            case ["demo.webm"]:
                return Response(RECORDING.read_bytes(), headers={"Content-Type": "video/webm"})
            case ["favicon.ico"]:
                return Response(status=204)
        return self.page("Not found", "", 404)

    def search(self, words):
        return [plant for plant in self.plants.values() if words.lower() in plant.name.lower()]

    def plant_list(self, words, page):
        found = self.search(words)
        rows = "".join(
            f"<tr><td><a href='/plants/{plant.id}'>{escape(plant.name)}</a><td>{plant.price:.2f}<td>{plant.left} left"
            for plant in found[(page - 1) * PAGE_SIZE : page * PAGE_SIZE]
        )
        next_page = urlencode({"q": words, "page": page + 1})
        more = f"<a href='?{next_page}'>Next</a>" if len(found) > page * PAGE_SIZE else ""
        return self.page(
            "Plants",
            f"<form action='/plants'><label>Search <input name='q' value='{escape(words)}'></label></form>"
            f"<p>{len(found):,} plants · <a href='/plants.csv'>Export</a></p>"
            f"<table><thead><tr><th>Name<th>Price<th>Stock<tbody>{rows}</table><p>{more}</p>",
        )

    def care_advice(self, plant):
        return self.page(plant.name, f"<p>{ADVICE}</p>")

    def export(self, plants):
        lines = ["name,price", *(f"{plant.name},{plant.price:.2f}" for plant in plants)]
        return Response("\n".join(lines), headers={"Content-Type": "text/csv", "Content-Disposition": "attachment"})

    def wish_list(self, wishes):
        fields = "<label>Plant <input name='plant'></label> <button type='submit'>Save</button>"
        items = "".join(f"<li>{escape(wish)}" for wish in wishes)
        return self.page("Wish list", f"<form method='post'>{fields}</form><ul>{items}</ul>")

    def save_wish(self, wish):
        self.wishes.append(wish)
        # After a redirect, a reload does not save the wish again.
        return Response(status=303, headers={"Location": "/wishes"})

    def page(self, title, content, status=200):
        return Response(
            f"<!doctype html><title>{escape(title)}</title><style>{STYLE}</style>"
            "<nav><a href='/plants'>Plants</a><a href='/wishes'>Wish list</a></nav>"
            f"<main><h1>{escape(title)}</h1>{content}</main>",
            status,
        )


class Handler(BaseHTTPRequestHandler):
    def answer(self):
        address = urlsplit(self.path)
        form = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        response = self.server.catalogue.respond(address.path, dict(parse_qsl(address.query)), dict(parse_qsl(form)))
        body = response.body if isinstance(response.body, bytes) else response.body.encode()
        self.send_response(response.status)
        usual = {"Content-Type": "text/html; charset=utf-8", "Content-Length": str(len(body))}
        for name, value in (usual | response.headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = answer  # noqa: N815

    def log_request(self, *_):
        """Only errors are worth a line."""


@contextmanager
def serving(catalogue, port=0):
    """Serves on this machine alone until the block ends, and gives the port. Port 0 takes any free one."""
    with ThreadingHTTPServer(("127.0.0.1", port), Handler) as server:
        server.catalogue = catalogue
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()


if __name__ == "__main__":
    with serving(Catalogue(), 3000) as port:
        input(f"Serving http://localhost:{port}. Press Enter to stop.")
