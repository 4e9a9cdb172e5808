import { app } from 'electron'
import { parseWindowArguments } from './cli/arguments'
import { startDesktop } from './desktop/start'

/** Under a bare Electron the first word is the app's own folder, and any switches before it are Electron's. */
function ownArguments(): string[] {
  const args = process.argv.slice(1)
  return process.defaultApp ? args.slice(args.findIndex((arg) => !arg.startsWith('-')) + 1) : args
}

const launch = parseWindowArguments(ownArguments(), process.cwd())
if (typeof launch === 'number') app.exit(launch)
else await startDesktop(launch, import.meta.dirname)
