import { execFileSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import { cleanEnvironment } from './scratch'

/** A session bus of its own with a real, unlocked GNOME keyring that stores under `home`. */
export async function startKeyring(home: string, user: { uid?: number; gid?: number } = {}) {
  const bus = spawn('dbus-daemon', ['--session', '--nofork', '--print-address'], {
    env: cleanEnvironment(home),
    ...user,
  })
  const [address] = await once(bus.stdout, 'data')
  const variables = { DBUS_SESSION_BUS_ADDRESS: String(address).trim() }
  const env = { ...cleanEnvironment(home), ...variables }
  const keyring = spawn('gnome-keyring-daemon', ['--foreground', '--unlock', '--components=secrets'], {
    env,
    ...user,
  })
  keyring.stdin.end('password')

  const question = ['org.freedesktop.DBus.NameHasOwner', 'string:org.freedesktop.secrets']
  const ask = ['--session', '--print-reply', '--dest=org.freedesktop.DBus', '/', ...question]
  return {
    variables,
    isReady: () => execFileSync('dbus-send', ask, { env, ...user, encoding: 'utf8' }).includes('true'),
    async stop() {
      for (const daemon of [keyring, bus]) if (daemon.kill()) await once(daemon, 'exit')
    },
  }
}
