"""A garden helper. Run in the benchmark's own environment."""

import os
import sys
import time
from pathlib import Path

import gradio as gr

FAULTS = os.environ["FAULTS"].split()
CARE = {"fern": "Keep a fern damp and out of the sun.", "cactus": "Water a cactus once a month."}
LITRES = {"Tomato": 3, "Basil": 1, "Melon": 5}


def answer(message, history):
    known = next((advice for plant, advice in CARE.items() if plant in message.lower()), "I know ferns and cacti.")
    words = ("Plants are wonderful, are they not?" if "chat" in FAULTS else known).split()
    for count in range(1, len(words) + 1):
        time.sleep(0.2)
        yield " ".join(words[:count])


def water(crop, plants):
    return f"{LITRES['Tomato' if 'dropdown' in FAULTS else crop] * (1 if 'slider' in FAULTS else plants)} litres a week"


def count_words(path):
    return f"The notes hold {0 if 'upload' in FAULTS else len(Path(path).read_text().split())} words"


with gr.Blocks(title="Garden helper", analytics_enabled=False) as app:
    with gr.Tab("Chat"):
        gr.ChatInterface(answer, textbox=gr.Textbox(label="Question"))
    with gr.Tab("Watering"):
        inputs = [gr.Dropdown(list(LITRES), value="Tomato", label="Crop"), gr.Slider(1, 50, 1, step=1, label="Plants")]
        gr.Button("Work it out").click(water, inputs, gr.Markdown())
    with gr.Tab("Notes"):
        (notes := gr.File(label="Field notes")).upload(count_words, notes, gr.Markdown())

app.launch(server_name="127.0.0.1", server_port=int(sys.argv[1]), quiet=True, ssr_mode=False)
