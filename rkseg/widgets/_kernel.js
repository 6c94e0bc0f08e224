// The canvas's line to Python. An edit stays in the journal until Python has it on disk.

const PATIENCE = 3000; // milliseconds
const PIECE = 1 << 20; // Jupyter drops a message above 10 MB, so a file travels in pieces.
const STOPPED = ["terminating", "restarting", "autorestarting", "dead"];

const newId = () => crypto.getRandomValues(new Uint32Array(3)).join("-");

class Kernel {
  #asked = null; // The one look that is on its way: its id, and the entries that it answers for.
  #again = false;
  #timer = null;
  #saves = new Set();
  late = false;
  stopped = false;

  // `wanted()` says what to show, and `changed()` is told when waiting, late or stopped changes.
  constructor(model, wanted, changed, signal) {
    Object.assign(this, { model, wanted, changed, album: model.get("_album_id") });
    const { kernel, context } = model.widget_manager ?? {};
    this.journal = journalOf(model.get("_key"), kernel?.id, context?.path);
    const stop = () => ((this.stopped = true), changed());
    model.on("comm_live_update", stop);
    model.on("comm:close", stop);
    model.on("msg:custom", (message, [content]) => this.#download(message, content));

    // JupyterLab tells of its kernel. Elsewhere, silence has to.
    const listen = (source, listener) => {
      source?.connect(listener);
      signal.addEventListener("abort", () => source?.disconnect(listener));
    };
    listen(kernel?.statusChanged, (_, status) => STOPPED.includes(status) && stop());
    listen(kernel?.connectionStatusChanged, (_, status) => {
      if (status !== "connected") return stop();
      this.catchUp(); // What was sent before may be lost.
    });
  }

  // The entries that Python's album of drawings has not answered for.
  get unanswered() {
    return this.journal.entries.filter((entry) => entry.album !== this.album);
  }

  get strokes() {
    return this.unanswered.map((entry) => entry.message).filter((message) => message.points);
  }

  get waiting() {
    return this.#asked !== null;
  }

  // Python ignores what it has had before.
  catchUp() {
    const { shown, album } = this.journal;
    this.unanswered.forEach((entry) => this.#sendEntry(entry));
    if (shown && album !== this.album) this.#send({ do: "show", ...shown });
    this.#asked = null;
    this.look();
  }

  // Python saves an edit as it comes. One mask then serves all that came while it was busy.
  edit(message, content) {
    const entry = { message: { ...message, id: newId() }, content };
    this.journal.entries.push(entry);
    this.#sendEntry(entry);
    this.look();
  }

  tell(message) {
    this.#send(message);
    this.look();
  }

  save(what) {
    this.#saves.add(this.#send({ do: "save", what }).id);
    this.look();
  }

  async open(file) {
    const content = await file.arrayBuffer();
    this.journal.shown = null; // It will be this file.
    this.edit({ do: "open", name: file.name, size: content.byteLength }, content);
  }

  look() {
    this.#again = this.waiting;
    if (!this.waiting) {
      const { id } = this.#send({ do: "look", ...this.wanted() });
      this.#asked = { id, entries: this.unanswered };
      clearTimeout(this.#timer);
      this.#timer = setTimeout(() => ((this.late = true), this.changed()), PATIENCE);
    }
    this.changed();
  }

  // To be called when Python's answer is on the screen.
  answered({ answers, unsaved, drawing, slice }) {
    if (!this.#asked || answers !== this.#asked.id) return;
    const { journal, album } = this;
    this.#asked.entries.forEach((entry) => (entry.album = album));
    const needed = (entry) => unsaved || entry.content || entry.album !== album;
    Object.assign(journal, { entries: journal.entries.filter(needed), album });
    journal.shown = { drawing, slice };
    clearTimeout(this.#timer);
    this.#asked = null;
    this.late = this.stopped = false;
    if (this.#again) this.look();
  }

  #sendEntry({ message, content }) {
    for (let offset = 0; content && offset <= content.byteLength; offset += PIECE) {
      this.#send({ do: "piece", offset }, [content.slice(offset, offset + PIECE)]);
    }
    this.#send(message);
  }

  #send(content, buffers) {
    const message = { id: newId(), ...content };
    try {
      this.model.send(message, undefined, buffers);
    } catch {
      this.stopped = true; // Its channel is closed.
    }
    return message;
  }

  #download({ name, answers }, content) {
    if (!this.#saves.delete(answers)) return; // If the widget is shown twice, one view saves.
    const href = URL.createObjectURL(new Blob([content]));
    Object.assign(document.createElement("a"), { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }
}
