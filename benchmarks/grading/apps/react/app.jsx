import { DndContext, useDraggable, useDroppable } from "@dnd-kit/core";
import { AllCommunityModule, ModuleRegistry } from "ag-grid-community";
import { AgGridReact } from "ag-grid-react";
import Chart from "chart.js/auto";
import L from "leaflet";
import "leaflet/dist/leaflet.css";
import { useEffect, useRef, useState } from "react";
import { createRoot } from "react-dom/client";

ModuleRegistry.registerModules([AllCommunityModule]);
const broken = (name) => window.FAULTS.includes(name);
const DEPOTS = { Leeds: [53.8, -1.55], York: [53.96, -1.08], Hull: [53.74, -0.33] };

function useJson(path) {
  const [value, setValue] = useState(null);
  const load = () => fetch(path).then((answer) => answer.json()).then(setValue);
  useEffect(() => void load(), []);
  return [value, setValue];
}

function Volumes() {
  const canvas = useRef();
  useEffect(() => {
    const data = { labels: Object.keys(DEPOTS), datasets: [{ label: "Parcels", data: broken("chart") ? [] : [1250, 2917, 833] }] };
    const chart = new Chart(canvas.current, { type: "bar", data, options: { maintainAspectRatio: false } });
    return () => chart.destroy();
  }, []);
  return <div style={{ height: 420, width: 800 }}><canvas ref={canvas} /></div>;
}

function Depots() {
  const box = useRef();
  useEffect(() => {
    const map = L.map(box.current, { preferCanvas: true }).setView(DEPOTS.York, 8);
    for (const [name, place] of Object.entries(DEPOTS)) {
      const marker = L.circleMarker(place, { radius: 14 }).addTo(map);
      if (!broken("map")) marker.bindPopup(`${name} depot: open 6 to 22`);
    }
    return () => map.remove();
  }, []);
  return <div ref={box} style={{ height: 480, width: 800 }} />;
}

function Parcels() {
  const [rows] = useJson("/api/parcels");
  const columns = ["id", "depot", "kilos"].map((field) => ({ field }));
  return <div style={{ height: 480, width: 800 }}><AgGridReact rowData={rows} columnDefs={columns} /></div>;
}

function Manifest() {
  const field = useRef();
  const [said, say] = useState("");
  const send = async ({ target }) => {
    const { rows, total } = await (await fetch("/api/manifest", { method: "POST", body: target.files[0] })).json();
    say(`${rows} lines read, with a total amount of ${total}`);
  };
  return <>
    <p>A CSV file with the columns name and amount.</p>
    <input ref={field} type="file" hidden onChange={send} />
    <button onClick={() => field.current.click()}>Choose a file</button>
    <p>{said}</p>
  </>;
}

function Card({ name }) {
  const { setNodeRef, listeners, attributes, transform } = useDraggable({ id: name });
  const style = { padding: 12, margin: 6, background: "#fff", transform: transform && `translate(${transform.x}px, ${transform.y}px)` };
  return <div ref={setNodeRef} style={style} {...listeners} {...attributes}>{name}</div>;
}

function Column({ name, cards }) {
  const { setNodeRef } = useDroppable({ id: name });
  return <section ref={setNodeRef} aria-label={name} style={{ width: 260, height: 300, padding: 8, background: "#e4e9ef" }}>
    <h3>{name} ({cards.length})</h3>
    {cards.map((card) => <Card key={card} name={card} />)}
  </section>;
}

function Board() {
  const [places, setPlaces] = useJson("/api/board");
  const drop = ({ active, over }) => {
    if (!over) return;
    setPlaces({ ...places, [active.id]: over.id });
    if (!broken("board")) fetch("/api/board", { method: "PUT", body: JSON.stringify({ [active.id]: over.id }) });
  };
  return <DndContext onDragEnd={drop}><div style={{ display: "flex", gap: 24 }}>
    {["Waiting", "Delivered"].map((name) =>
      <Column key={name} name={name} cards={Object.keys(places ?? {}).filter((card) => places[card] === name)} />)}
  </div></DndContext>;
}

function Rates() {
  const [said, say] = useState("");
  const ask = () =>
    fetch(`${window.RATES}/query`, { method: "POST", headers: { "Content-Type": "application/json" }, body: "{}" })
      .then((answer) => answer.json()).then(({ rate }) => say(`Today's rate is ${rate} a kilo`), () => say("No rate just now"));
  return <><button onClick={ask}>Show today's price</button><p>{said}</p></>;
}

const PAGES = { Volumes, Depots, Parcels, Manifest, Board, Rates };
const Page = PAGES[location.pathname.slice(1)] ?? (() => <p>Choose a page.</p>);
createRoot(document.getElementById("root")).render(<>
  <h1>Parcel desk</h1>
  <nav style={{ display: "flex", gap: 16, marginBottom: 16 }}>{Object.keys(PAGES).map((name) => <a key={name} href={`/${name}`}>{name}</a>)}</nav>
  <main><Page /></main>
</>);
