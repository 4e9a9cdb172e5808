// A stand-in for the app, for tests that kill it: runs one command and stays alive.
import { Processes } from '../../src/main/system/process/processes'

const [records = '', command = ''] = process.argv.slice(2)
const environment = process.env as Record<string, string>
const tree = await new Processes(records).start({
  file: 'bash',
  args: ['-c', command],
  cwd: process.cwd(),
  environment,
})
process.stdin.resume()
await tree.exited
await tree.isRunning()
