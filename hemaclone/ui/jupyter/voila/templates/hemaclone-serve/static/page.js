// The browser's side of hemaclone.ui._compat.PageWidget, over Jupyter's messaging protocol.

const FIRST_RETRY_MS = 1000
const LAST_RETRY_MS = 60000

// Voilà calls this while a cell runs for long.
window.voila_heartbeat = () => {}

function complain(text) {
  Object.assign(document.getElementById("trouble"), {textContent: text, hidden: !text})
}

class Kernel {
  listeners = new Map() // by widget
  #unsent = []
  #count = 0
  #retry = FIRST_RETRY_MS
  #socket

  constructor(id) {
    this.id = id
    addEventListener("pagehide", () => post(`/voila/api/shutdown/${id}`))
    addEventListener("pageshow", (event) => event.persisted && location.reload())
  }

  connect() {
    // The server keeps what a session misses, and sends it when that session is back.
    const address = `/api/kernels/${this.id}/channels?session_id=page-${this.id}`
    this.#socket = new WebSocket(location.origin.replace("http", "ws") + address)
    this.#socket.onopen = () => {
      complain("")
      this.#retry = FIRST_RETRY_MS
      this.#flush()
    }
    this.#socket.onmessage = ({data}) => this.#receive(JSON.parse(data).content)
    this.#socket.onclose = () => {
      complain("The server is out of reach. If this message stays, reload the page.")
      setTimeout(() => this.connect(), this.#retry)
      this.#retry = Math.min(1.5 * this.#retry, LAST_RETRY_MS)
    }
  }

  send(widget, data) {
    const header = {
      msg_id: `${this.id}-${this.#count++}`,
      msg_type: "comm_msg",
      session: `page-${this.id}`,
      username: "",
      date: new Date().toISOString(),
      version: "5.3",
    }
    const content = {comm_id: widget, data}
    this.#unsent.push(
      JSON.stringify({channel: "shell", header, parent_header: {}, metadata: {}, content}),
    )
    this.#flush()
  }

  #flush() {
    if (this.#socket?.readyState == WebSocket.OPEN)
      for (const message of this.#unsent.splice(0)) this.#socket.send(message)
  }

  #receive(content) {
    if (["restarting", "dead"].includes(content.execution_state))
      complain("Python stopped, perhaps for lack of memory. Reload the page to start again.")
    else if (content.data) this.listeners.get(content.comm_id)?.(content.data)
  }
}

function post(address) {
  const token = document.cookie.match(/\b_xsrf=([^;]*)/)?.[1] ?? ""
  navigator.sendBeacon(address, new URLSearchParams({_xsrf: token}))
}

function show(kernel, widget) {
  const tell = (content) => kernel.send(widget, {method: "custom", content})
  let page
  let patching = false

  async function draw(bundle) {
    tell({event: "received"})
    const {Serializer} = Bokeh.require("core/serialization")
    page = Bokeh.require("document").Document.from_json(Object.values(bundle.docs_json)[0])
    page.on_change((event) => {
      if (patching || !event.sync) return
      const references = new Map([...page.all_models].map((model) => [model, model.ref()]))
      tell({...new Serializer({references}).encode(event), event: "jsevent"})
    })
    const holder = document.getElementById("page")
    holder.dataset.rootId = page.roots()[0].id
    await Bokeh.require("embed/standalone").add_document_standalone(page, holder)
    post("/spare") // only now, so that the next kernel does not hold up this page
  }

  function patch(part) {
    if (!part.events) return // a header
    patching = true
    try {
      page.apply_json_patch(part)
    } finally {
      patching = false
    }
  }

  // In turn, so that a change which overtakes the first drawing waits for it.
  let turn = Promise.resolve()
  kernel.listeners.set(widget, ({method, state, content}) => {
    turn = turn
      .then(() => {
        if (method == "update" && !page) return draw(JSON.parse(state.render_bundle))
        if (method == "custom") patch(JSON.parse(content.payload))
      })
      .catch(reportError)
  })
  kernel.send(widget, {method: "request_state"})
}

function finish(kernel) {
  if (kernel.listeners.size) return kernel.connect()
  document.getElementById("waiting").remove()
  complain("This dashboard could not start. The terminal that runs the server says why.")
}
