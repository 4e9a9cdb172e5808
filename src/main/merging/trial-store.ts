import { mkdir, mkdtemp, readdir, rm, writeFile } from 'node:fs/promises'
import path from 'node:path'
import { withVariables } from '../git/git'
import { locateGitFile } from '../git/rev-parse'
import { makePrivateFolder } from '../system/fs/private-files'
import { pidExists } from '../system/process/process-table'
import type { Checkout } from './merge-context'
import { writeWorkTree } from './uncommitted-work'

/** An object folder and an index of our own. It reads the user's objects and adds none to them. */
export class TrialStore {
  readonly #folder: string

  private constructor(folder: string) {
    this.#folder = folder
  }

  /** Also removes the stores of processes that have died. */
  static async open(parent: string, { git }: Checkout): Promise<TrialStore> {
    const objects = await locateGitFile(git, 'objects')
    await makePrivateFolder(parent)
    for (const name of await readdir(parent)) {
      if (!pidExists(parseInt(name, 10))) await rm(path.join(parent, name), { recursive: true, force: true })
    }
    const folder = await mkdtemp(path.join(parent, `${process.pid}-`))
    await mkdir(path.join(folder, 'objects', 'info'), { recursive: true })
    await writeFile(path.join(folder, 'objects', 'info', 'alternates'), `${objects}\n`)
    return new TrialStore(folder)
  }

  /** The same checkout, with a git that writes its objects here. */
  enter(checkout: Checkout): Checkout {
    const own = { GIT_OBJECT_DIRECTORY: path.join(this.#folder, 'objects') }
    return { ...checkout, git: withVariables(checkout.git, own) }
  }

  writeTree(checkout: Checkout): Promise<string> {
    return writeWorkTree(this.enter(checkout), path.join(this.#folder, 'index'))
  }

  remove(): Promise<void> {
    return rm(this.#folder, { recursive: true, force: true })
  }
}
