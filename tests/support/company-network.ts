import { execFile } from 'node:child_process'
import { once } from 'node:events'
import { readFile } from 'node:fs/promises'
import http from 'node:http'
import net, { type AddressInfo } from 'node:net'
import path from 'node:path'
import tls from 'node:tls'
import { promisify } from 'node:util'
import { makeFolder, removeFolder, writeFiles } from './scratch'

/** Reserved, so it names no real host. Only the proxies here know where it is. */
export const COMPANY_HOST = 'models.company.test'

export type Cleanup = (close: () => void) => void

export async function listen(server: net.Server, atEnd: Cleanup): Promise<number> {
  const sockets: net.Socket[] = []
  server.on('connection', (socket) => sockets.push(socket.on('error', () => {})))
  atEnd(() => {
    server.close()
    for (const socket of sockets) socket.destroy()
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  return (server.address() as AddressInfo).port
}

function join(socket: NodeJS.ReadWriteStream, port: number) {
  const far = net.connect(port, '127.0.0.1').on('error', () => socket.end())
  socket.on('error', () => far.destroy()).on('close', () => far.destroy())
  socket.pipe(far).pipe(socket)
}

async function makeCertificates(atEnd: Cleanup) {
  const cwd = makeFolder()
  atEnd(() => removeFolder(cwd))
  writeFiles(cwd, { 'names.cnf': `subjectAltName=DNS:${COMPANY_HOST},IP:127.0.0.1` })
  const openssl = (line: string) => promisify(execFile)('openssl', line.split(' '), { cwd })
  const newKey = '-newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes'
  await openssl(`req -x509 ${newKey} -subj /CN=Company -keyout ca.key -out ca.pem`)
  await openssl(`req ${newKey} -subj /CN=Models -keyout key.pem -out request.pem`)
  await openssl(
    'x509 -req -in request.pem -CA ca.pem -CAkey ca.key -set_serial 1 -extfile names.cnf -out cert.pem',
  )
  const [key, cert] = await Promise.all(['key.pem', 'cert.pem'].map((name) => readFile(path.join(cwd, name))))
  return { authority: path.join(cwd, 'ca.pem'), key, cert }
}

/** Puts a loopback server behind TLS from a new authority, and behind proxies that lead nowhere else. */
export async function companyNetwork(serverPort: number, atEnd: Cleanup, login?: string) {
  const { authority, ...identity } = await makeCertificates(atEnd)
  const tlsPort = await listen(
    tls.createServer(identity, (socket) => join(socket, serverPort)),
    atEnd,
  )
  /** What the proxies were asked for. */
  const asked: string[] = []
  const admits = ({ headers, method, url }: http.IncomingMessage) => {
    asked.push(`${method} ${url}`)
    return !login || headers['proxy-authorization'] === `Basic ${Buffer.from(login).toString('base64')}`
  }

  const proxy = http.createServer((request, response) => {
    if (!admits(request)) return void response.writeHead(407).end()
    const { method, headers, url = '' } = request
    const onward = http.request({
      host: '127.0.0.1',
      port: serverPort,
      path: new URL(url).pathname,
      method,
      headers,
    })
    onward.on('response', (answer) => answer.pipe(response.writeHead(answer.statusCode!, answer.headers)))
    request.pipe(onward.on('error', () => response.destroy()))
  })
  proxy.on('connect', (request, socket) => {
    if (!admits(request)) return void socket.end('HTTP/1.1 407 Who is it\r\n\r\n')
    socket.write('HTTP/1.1 200 OK\r\n\r\n')
    join(socket, tlsPort)
  })
  const socks = net.createServer((socket) => {
    socket.once('data', () => {
      socket.write(Buffer.from([5, 0]))
      socket.once('data', (request) => {
        asked.push(`SOCKS ${request.subarray(5, -2).toString()}`)
        socket.write(Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]))
        join(socket, tlsPort)
      })
    })
  })
  const proxyPort = await listen(proxy, atEnd)
  const secureProxyPort = await listen(
    tls.createServer(identity, (socket) => join(socket, proxyPort)),
    atEnd,
  )
  return {
    authority,
    tlsPort,
    secureProxy: `127.0.0.1:${secureProxyPort}`,
    asked,
    proxy: `127.0.0.1:${proxyPort}`,
    socks: `127.0.0.1:${await listen(socks, atEnd)}`,
  }
}
