// A page from a disk may not start a worker, so the site's search runs in a hidden frame instead.
if (location.protocol === "file:") {
  window.Worker = class {
    constructor(url) {
      this.frame = Object.assign(document.createElement("iframe"), { hidden: true });
      document.body.append(this.frame);
      const inside = this.frame.contentWindow;
      inside.postMessage = (data) => this.onmessage?.({ data: structuredClone(data) });
      const script = Object.assign(inside.document.createElement("script"), { src: url });
      this.loaded = new Promise((resolve) => script.addEventListener("load", resolve));
      inside.document.head.append(script);
    }

    postMessage(data) {
      const message = { data: structuredClone(data) }; // The search changes what it is given.
      this.loaded.then(() => this.frame.contentWindow?.onmessage(message));
    }

    terminate() {
      this.frame.remove();
    }
  };
}
