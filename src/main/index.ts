import path from 'node:path'
import { app } from 'electron'
import { keepCompiledCode } from './system/compiled-code'
import { makePrivateFolderSync } from './system/fs/private-files'
import { StoragePaths } from './system/storage/paths'

/** Under a bare Electron the first word is the app's own folder, and any switches before it are Electron's. */
function ownArguments(): string[] {
  const args = process.argv.slice(1)
  return process.defaultApp ? args.slice(args.findIndex((arg) => !arg.startsWith('-')) + 1) : args
}

const storage = new StoragePaths(process.env)
const userData = storage.own('window')
makePrivateFolderSync(userData)
app.setPath('userData', userData)
// Only what is imported after this gains by it.
keepCompiledCode(path.join(userData, 'compile-cache'))
const args = ownArguments()
const launch =
  args.length > 0
    ? (await import('./cli/arguments')).parseWindowArguments(args, process.cwd())
    : { options: {} }
if (typeof launch === 'number') app.exit(launch)
else await (await import('./desktop/start')).startDesktop(launch, storage, import.meta.dirname)
