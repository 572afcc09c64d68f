"""Serves the React build, its API, and a price service on another origin. Run in the benchmark's own environment."""

import csv
import json
import os
import sys

import uvicorn
from fastapi import FastAPI, Request
from fastapi.responses import HTMLResponse, JSONResponse, Response
from fastapi.staticfiles import StaticFiles

FAULTS, PORT = os.environ["FAULTS"].split(), int(sys.argv[1])
CORS = {"Access-Control-Allow-Origin": "*", "Access-Control-Allow-Headers": "content-type"}
app, board = FastAPI(openapi_url=None), {"Crate of figs": "Waiting", "Box of lamps": "Waiting"}
app.mount("/build", StaticFiles(directory=os.environ["REACT_BUILD"]))


@app.get("/api/parcels")
def parcels():
    count = 6 if "grid" in FAULTS else 5000
    return [
        {"id": f"P{n:04}", "depot": ("Leeds", "York", "Hull")[n * n % 7 % 3], "kilos": n * 7 % 31 + 1}
        for n in range(count)
    ]


@app.post("/api/manifest")
async def manifest(request: Request):
    rows = list(csv.DictReader((await request.body()).decode().splitlines()))
    if "upload" in FAULTS:
        return {"rows": 10, "total": 250}
    return {"rows": len(rows), "total": sum(float(row["amount"]) for row in rows)}


@app.api_route("/api/board", methods=["GET", "PUT"])
async def places(request: Request):
    board.update(json.loads(await request.body() or "{}"))
    return board


@app.api_route("/query", methods=["POST", "OPTIONS"])
def rate(request: Request):
    if request.method == "OPTIONS":
        return Response(status_code=405) if "preflight" in FAULTS else Response(headers=CORS)
    return JSONResponse({"rate": "2.40"}, headers=CORS)


@app.get("/{page:path}")
def page(page: str):
    settings = f"FAULTS = {json.dumps(FAULTS)}; RATES = 'http://rates.example.com:{PORT}'"
    return HTMLResponse(
        "<!doctype html><title>Parcel desk</title><link rel=stylesheet href=/build/app.css>"
        f"<body style='font-family:sans-serif'><div id=root></div><script>{settings}</script>"
        "<script src=/build/app.js></script>"
    )


uvicorn.run(app, host="127.0.0.1", port=PORT, log_level="error")
