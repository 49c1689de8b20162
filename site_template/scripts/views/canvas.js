/* exported Canvas */

/**
 * A canvas that CSS sizes, drawn in CSS pixels and in the page's colours.
 *
 * Whatever moves during a drag is drawn on one. That changes nothing in the DOM, so the browser has
 * no style, layout or paint to work out before the frame can show.
 */
class Canvas {
  static COLOURS = ["panel", "line", "edge", "ink", "muted", "teal", "accent", "red-dot", "sans"];
  static all = new Map();
  static sizes = new ResizeObserver((entries) => {
    for (const { target, contentRect } of entries) Canvas.all.get(target).resize(contentRect);
  });

  static {
    const restyle = () => {
      Canvas.known = null;
      for (const canvas of Canvas.all.values()) canvas.draw();
    };
    for (const query of ["(prefers-color-scheme: dark)", "print"]) {
      matchMedia(query).addEventListener("change", restyle);
    }
  }

  /** The design tokens of base.css, by name. */
  static get theme() {
    if (Canvas.known) return Canvas.known;
    const style = getComputedStyle(document.documentElement);
    const pairs = Canvas.COLOURS.map((name) => [name, style.getPropertyValue(`--${name}`).trim()]);
    return (Canvas.known = Object.fromEntries(pairs));
  }

  /** `paint(pen, {width, height})` draws all of it. */
  constructor(node, paint) {
    Object.assign(this, { node, paint, width: 0, height: 0 });
    Canvas.all.set(node, this);
    Canvas.sizes.observe(node);
  }

  resize({ width, height }) {
    if (!width || !height) return;
    Object.assign(this, { width, height });
    this.node.width = Math.round(width * devicePixelRatio);
    this.node.height = Math.round(height * devicePixelRatio);
    this.draw();
  }

  draw() {
    if (!this.width) return; // Not laid out yet.
    this.pen ??= this.node.getContext("2d");
    this.drawWith(this.pen);
  }

  /** Draw on any canvas, stretched to fill it. */
  drawWith(pen, size = this, paint = this.paint) {
    pen.setTransform(pen.canvas.width / size.width, 0, 0, pen.canvas.height / size.height, 0, 0);
    pen.clearRect(0, 0, size.width, size.height);
    paint(pen, size);
  }

  remove() {
    Canvas.sizes.unobserve(this.node);
    Canvas.all.delete(this.node);
  }
}
