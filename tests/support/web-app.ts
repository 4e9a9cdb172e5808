import { once } from 'node:events'
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http'
import type { AddressInfo } from 'node:net'
import { buffer } from 'node:stream/consumers'

export const PASSWORD = 'correct horse'
export const REPORT = 'name,size\n报告.txt,12\n'
/** The value of the session cookie, and of the `Authorization` header that the page sends. */
export const TOKEN = 'token-5f2c9a'

const html = (title: string, body: string) =>
  `<!doctype html><meta charset="utf-8"><meta name="viewport" content="width=device-width"><title>${title}</title>
<style>body { font: 16px sans-serif; margin: 16px } button, select, input { font: inherit }
.zone { display: inline-block; width: 140px; padding: 16px; border: 1px dashed gray }
iframe { width: 280px; height: 130px; margin: 8px; padding: 6px; border: 4px solid silver }
#menu + button { visibility: hidden } nav:hover > #menu + button { visibility: visible }</style>${body}`

const home = (accounts: string, backend: string) => `<h1>Documents</h1>
<p><button id="sign-in">Sign in</button> <span id="user">Signed out</span></p>
<p role="status" id="status">Ready</p>
<p><label>Upload <input id="file" type="file" multiple></label> <button id="attach">Attach</button></p>
<ul id="files"></ul>
<p><button id="rename">Rename</button> <button id="about">About</button> <button id="ping">Call the backend</button>
<a id="report" href="/report.csv">Download the report</a> <a id="help" href="/help" target="_blank">Help</a></p>
<form method="post" action="/receipt" target="_blank"><input type="hidden" name="order" value="42"><button id="print">Print the receipt</button></form>
<nav><button id="menu">Account</button><button id="profile">Profile</button></nav>
<p><span class="zone" id="drop">Drop files here</span> <span class="zone" id="card" draggable="true">Card</span>
<span class="zone" id="done">Done column</span> <span class="zone" id="handle">Handle</span></p>
<iframe id="near" title="Size" src="/frame"></iframe><iframe id="far" title="Payment" src="${accounts}/frame"></iframe>
<script>
const $ = (id) => document.getElementById(id)
const say = (text) => ($('status').textContent = text)
async function api(method, name, body) {
  const headers = { authorization: 'Bearer ${TOKEN}' }
  const response = await fetch('/api/files/' + encodeURIComponent(name), { method, body, headers })
  const { files, error } = await response.json()
  if (error) return void say(error)
  $('files').replaceChildren(...files.map((file) => {
    const row = document.createElement('li')
    row.innerHTML = '<span></span> <button class="delete">Delete</button>'
    row.firstChild.textContent = file
    row.lastChild.onclick = async () =>
      confirm('Delete ' + file + '?') ? (await api('DELETE', file)) && say('Deleted ' + file) : say('Kept ' + file)
    return row
  }))
  return true
}
async function upload(files) {
  for (const file of [...files]) if (await api('PUT', file.name, file)) say('Uploaded ' + file.name)
}
$('sign-in').onclick = () => open('${accounts}/sign-in', 'sign-in', 'width=420,height=360')
onmessage = async ({ origin, data }) => {
  if (origin !== '${accounts}' && origin !== location.origin) return
  if (!data.user) return say(data)
  await fetch('/api/session', { method: 'POST', body: data.user })
  $('user').textContent = 'Signed in as ' + data.user
}
$('file').onchange = () => upload($('file').files)
$('attach').onclick = () => {
  const input = Object.assign(document.createElement('input'), { type: 'file', onchange: () => upload(input.files) })
  input.click()
}
$('rename').onclick = () => say('Named ' + prompt('New name', 'Untitled'))
$('about').onclick = () => (alert('Documents 1.0'), say('Read the notice'))
$('ping').onclick = () => fetch('${backend}/ping').then((got) => got.text(), (error) => error.message).then(say)
$('profile').onclick = () => say('Opened the profile')
$('drop').ondragover = $('done').ondragover = (event) => event.preventDefault()
$('drop').ondrop = (event) => (event.preventDefault(), upload(event.dataTransfer.files))
$('card').ondragstart = (event) => event.dataTransfer.setData('text/plain', 'the card')
$('done').ondrop = (event) => (event.preventDefault(), say('Dropped ' + event.dataTransfer.getData('text/plain')))
$('handle').onpointerdown = (down) => {
  $('handle').setPointerCapture(down.pointerId)
  $('handle').onpointerup = (up) => say('Moved by ' + Math.round(up.x - down.x) + ',' + Math.round(up.y - down.y))
}
api('GET', '')
</script>`

const FRAME = `<form onsubmit="event.preventDefault(); parent.postMessage('Saved ' + size.value + ' ' + note.value + ' from ' + location.hostname, '*')">
<label>Size <select name="size" onchange="parent.postMessage('Chose ' + value, '*')"><option>Small<option>Large</select></label>
<label>Note <input name="note" size="8"></label> <button>Save</button></form>`

const RELAY = `<script>onmessage = ({ data }) =>
  self === top ? (document.getElementById('status').textContent = data) : parent.postMessage(data, '*')</script>`

const SIGN_IN = `<h1>Sign in</h1><form method="post"><p><label>Name <input name="user" autofocus></label></p>
<p><label>Password <input name="password" type="password"></label></p><button>Continue</button></form>`

/**
 * A document store on three origins. `url` is the app, which needs a sign-in to upload or delete. `accounts` is
 * another site, with the sign-in pop-up and a frame. `backend` is another port.
 */
export async function startWebApp() {
  const files = new Map([['old.txt', Buffer.from('Old')]])
  const requests: { method: string; url: string; body: string }[] = []

  async function respond(request: IncomingMessage, response: ServerResponse) {
    const { method = 'GET', url: path = '/', headers } = request
    const body = await buffer(request)
    requests.push({ method, url: `http://${headers.host}${path}`, body: body.toString() })
    const send = (status: number, type: string, content: string, more = {}) =>
      void response.writeHead(status, { 'content-type': `${type}; charset=utf-8`, ...more }).end(content)
    const page = (title: string, content: string) => send(200, 'text/html', html(title, content))
    const form = new URLSearchParams(body.toString())

    if (path.startsWith('/api/files/')) {
      const name = decodeURIComponent(path.slice('/api/files/'.length))
      if (method !== 'GET' && !headers.cookie?.includes(TOKEN))
        return send(401, 'application/json', '{"error":"Sign in first"}')
      if (method === 'PUT') files.set(name, body)
      if (method === 'DELETE') files.delete(name)
      return send(200, 'application/json', JSON.stringify({ files: [...files.keys()] }))
    }
    switch (`${method} ${path}`) {
      case 'GET /':
        return page('Documents', home(accounts, backend))
      case 'GET /frame':
        return page('Frame', FRAME)
      case 'GET /nested':
        return page(
          'Nested',
          `<iframe id="outer" src="${accounts}/outer"></iframe><p id="status"></p>${RELAY}`,
        )
      case 'GET /outer':
        return page('Outer', `<iframe src="${url}/frame" style="margin: -12px"></iframe>${RELAY}`)
      case 'GET /staging':
        return headers.authorization === `Basic ${btoa(`ada:${PASSWORD}`)}`
          ? page('Staging', '')
          : send(401, 'text/plain', 'Sign in', { 'www-authenticate': 'Basic realm="Staging"' })
      case 'GET /help':
        return page('Help', '<h1>How to use Documents</h1>')
      case 'POST /receipt':
        return page('Receipt', `<h1>Receipt for order ${Number(form.get('order'))}</h1>`)
      case 'GET /sign-in':
        return page('Sign in', SIGN_IN)
      case 'POST /sign-in': {
        if (form.get('password') !== PASSWORD) return page('Sign in', `${SIGN_IN}<p>Wrong password</p>`)
        const user = JSON.stringify(form.get('user'))
        return page('Signed in', `<script>opener.postMessage({ user: ${user} }, '${url}'); close()</script>`)
      }
      case 'POST /api/session':
        return send(200, 'application/json', '{}', { 'set-cookie': `session=${TOKEN}; HttpOnly; Path=/` })
      case 'GET /report.csv':
        return send(200, 'text/csv', REPORT, { 'content-disposition': 'attachment; filename="report.csv"' })
      case 'GET /ping':
        return send(200, 'text/plain', 'The backend answered', { 'access-control-allow-origin': '*' })
      default:
        return send(404, 'text/plain', 'Not here')
    }
  }

  const servers = [0, 1, 2].map(() => createServer((...exchange) => void respond(...exchange)))
  await Promise.all(servers.map((server) => once(server.listen(0, '127.0.0.1'), 'listening')))
  const ports = servers.map((server) => (server.address() as AddressInfo).port)
  const url: string = `http://127.0.0.1:${ports[0]}`
  // Another host name is another site, so its frames run in another process.
  const accounts: string = `http://localhost:${ports[1]}`
  const backend: string = `http://127.0.0.1:${ports[2]}`
  return {
    url,
    accounts,
    backend,
    files,
    requests,
    close: () => servers.forEach((server) => server.close().closeAllConnections()),
  }
}
