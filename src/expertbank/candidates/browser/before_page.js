// Runs in every frame before the page's own scripts.
(() => {
  for (const name of ["RTCPeerConnection", "webkitRTCPeerConnection"]) delete globalThis[name];

  // Each canvas remembers the text that is painted on it, until that spot is cleared or painted over.
  const PAINTED = Symbol.for("expertbank.painted");
  const MOST = 2000;
  const keep = (canvas, texts) => Object.defineProperty(canvas, PAINTED, { value: texts, configurable: true });
  const after = (original, note) =>
    new Proxy(original, {
      apply(target, self, values) {
        const result = Reflect.apply(target, self, values);
        try { note(self, ...values); } catch { /* Odd arguments are the page's own affair. */ }
        return result;
      },
    });

  const paint = (context, text, x, y) => {
    const { canvas } = context, at = context.getTransform().transformPoint({ x, y });
    const inside = at.x >= 0 && at.y >= 0 && at.x <= canvas.width && at.y <= canvas.height;
    if (!inside || context.globalAlpha < 0.05 || /, 0\)$/.test(context.fillStyle)) return;
    if (!canvas[PAINTED]) keep(canvas, []);
    if (canvas[PAINTED].push({ text: String(text), x: at.x, y: at.y }) > MOST) canvas[PAINTED].shift();
  };
  const wipe = (context, x, y, width, height) => {
    if (!context.canvas[PAINTED]?.length) return;
    const matrix = context.getTransform();
    const from = matrix.transformPoint({ x, y }), to = matrix.transformPoint({ x: x + width, y: y + height });
    const covered = (at) => (at.x - from.x) * (at.x - to.x) <= 0 && (at.y - from.y) * (at.y - to.y) <= 0;
    keep(context.canvas, context.canvas[PAINTED].filter((at) => !covered(at)));
  };
  const cover = (context, ...box) => context.globalAlpha === 1 && /^#/.test(context.fillStyle) && wipe(context, ...box);

  const drawing = CanvasRenderingContext2D.prototype;
  for (const [name, note] of Object.entries({ fillText: paint, clearRect: wipe, fillRect: cover }))
    drawing[name] = after(drawing[name], note);
  for (const name of ["width", "height"]) {
    const size = Object.getOwnPropertyDescriptor(HTMLCanvasElement.prototype, name);
    Object.defineProperty(HTMLCanvasElement.prototype, name, { ...size, set: after(size.set, (self) => keep(self, [])) });
  }
})();
