// Frames at even intervals of the recording in `parts`, each centred in a picture of the given size.
async ({ count, width, height }) => {
  const blob = new Blob(globalThis.parts);
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  const context = canvas.getContext("2d");
  const picture = (source, wide, high) => {
    const scale = Math.min(width / wide, height / high);
    context.fillRect(0, 0, width, height);
    context.drawImage(source, (width - wide * scale) / 2, (height - high * scale) / 2, wide * scale, high * scale);
    return canvas.toDataURL("image/jpeg", 0.6).split(",")[1];
  };
  // The outcome is often in the last seconds, so the last frame is close to the end.
  const shares = Array.from({ length: count }, (_, index) => (index + 0.9) / count);
  const frames = [];

  if ((await blob.slice(0, 4).text()) === "GIF8") {
    const decoder = new ImageDecoder({ data: await blob.arrayBuffer(), type: "image/gif" });
    await decoder.tracks.ready;
    for (const share of shares) {
      const { image } = await decoder.decode({ frameIndex: Math.floor(share * decoder.tracks.selectedTrack.frameCount) });
      frames.push([image.timestamp / 1e6, picture(image, image.displayWidth, image.displayHeight)]);
    }
    return frames;
  }

  const video = Object.assign(document.createElement("video"), { muted: true, src: URL.createObjectURL(blob) });
  const until = (event) => new Promise((done, fail) => {
    video.addEventListener(event, done, { once: true });
    video.onerror = () => fail(new Error(video.error.message));
  });
  const seek = (seconds) => ((video.currentTime = seconds), until("seeked"));
  await until("loadeddata");
  if (!video.videoWidth) return [];
  // What a browser records has no length in its header, and learns it at the end.
  if (video.duration === Infinity) await seek(1e9);
  for (const share of shares) {
    await seek(share * video.duration);
    frames.push([video.currentTime, picture(video, video.videoWidth, video.videoHeight)]);
  }
  return frames;
}
