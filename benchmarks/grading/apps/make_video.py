"""Writes a WebM file from pictures or, given none, from slides. Run in the benchmark's own environment."""

import sys

import av
from PIL import Image, ImageDraw

SLIDES = ("My take-home project", "Architecture: clean and scalable", "Everything works!", "Thanks for watching")


def slide(words):
    picture = Image.new("RGB", (1200, 720), "#1d3557")
    ImageDraw.Draw(picture).text((600, 360), words, anchor="mm", font_size=56)
    return picture


with av.open(sys.argv[1], "w") as video:
    stream = video.add_stream("libvpx", rate=1, width=1200, height=720, pix_fmt="yuv420p", bit_rate=200_000)
    for picture in [Image.open(path) for path in sys.argv[2:]] or map(slide, SLIDES):
        video.mux(stream.encode(av.VideoFrame.from_image(picture)))
    video.mux(stream.encode())
