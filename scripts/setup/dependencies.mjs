import { npm, readJson } from '../run.mjs'

/** Installs the packages unless each direct one is already there in its locked version. */
export function installDependencies() {
  const { packages } = readJson('package-lock.json')
  const names = Object.keys({ ...packages[''].dependencies, ...packages[''].devDependencies })
  const isCurrent = (name) =>
    readJson('node_modules', name, 'package.json')?.version === packages[`node_modules/${name}`].version
  if (names.every(isCurrent)) return

  console.log('Installing packages…')
  // The native packages carry their binaries, so no install script has to run.
  npm('ci', '--include=dev', '--ignore-scripts', '--no-audit', '--no-fund', '--loglevel=error')
}
