import { readdir, readlink, rm, symlink } from 'node:fs/promises'
import path from 'node:path'
import { tryLstat } from '../../system/fs/probe'
import { logged, loggedUnlessExisting } from '../../system/log'
import { type Scratch, type ScratchSpace, ScratchView } from './scratch-view'
import { mentionedNames } from './tmp-names'

const MAX_LINKS = 200

async function isLinked({ folder, machineTmp }: ScratchSpace, name: string): Promise<boolean> {
  return (await readlink(path.join(machineTmp, name)).catch(() => null)) === path.join(folder, name)
}

/** The names that a call without the mount would create in the machine's `/tmp`, or has created there. */
export async function adoptableNames(scratch: Scratch, names: readonly string[]): Promise<string[]> {
  const view = new ScratchView({ ...scratch, isMounted: false })
  const owners = await Promise.all(names.map((name) => view.owner(name)))
  return names.filter((_, index) => owners[index] === 'adopted')
}

/** Counts the entries that now exist as scratch files. Without a mount, a link makes `$TMPDIR` show them too. */
export async function adopt({ space, isMounted }: Scratch, names: readonly string[]): Promise<void> {
  for (const name of names) {
    const [own, machines] = [path.join(space.folder, name), path.join(space.machineTmp, name)]
    if (await tryLstat(machines)) {
      space.adopted.add(name)
      if (!isMounted)
        await symlink(machines, own).catch(loggedUnlessExisting('link a file of /tmp into the scratch space'))
    } else if (space.adopted.delete(name) && (await readlink(own).catch(() => null)) === machines)
      await rm(own)
  }
}

export async function removeLinks(space: ScratchSpace, names: Iterable<string> = space.links): Promise<void> {
  for (const name of names) {
    if (await isLinked(space, name)) await rm(path.join(space.machineTmp, name), { force: true })
  }
}

/**
 * Lets a command without the mount find the scratch files in `/tmp`, through links that last while it runs.
 * Call the result afterwards, and say whether the command goes on as a job.
 */
export async function linkIntoTmp(
  scratch: Scratch,
  command: string,
): Promise<(isRunning: boolean) => Promise<void>> {
  const { space } = scratch
  const named = mentionedNames(command)
  const fresh = await adoptableNames(scratch, named)
  const own = (await readdir(space.folder).catch((): string[] => [])).filter(
    (name) => !space.mountPoints.has(name) && !space.adopted.has(name),
  )
  // A script may open a file that the line does not name. A hidden name could configure other programs.
  const others = own.filter((name) => !named.includes(name) && !name.startsWith('.')).slice(0, MAX_LINKS)
  const view = new ScratchView(scratch)
  const linked: string[] = []
  for (const name of [...own.filter((one) => named.includes(one)), ...others]) {
    try {
      await symlink(path.join(space.folder, name), path.join(space.machineTmp, name))
      linked.push(name)
    } catch (error) {
      const isNeeded = named.includes(name) && (await view.owner(name)) === 'scratch'
      if (!isNeeded || (await isLinked(space, name))) continue
      await removeLinks(space, linked)
      throw new Error(
        `Nothing was run: for this command, /tmp/${name} would not be your scratch file. Use "$TMPDIR/${name}" instead.`,
        { cause: error },
      )
    }
  }

  return async (isRunning) => {
    const removed: string[] = []
    for (const name of linked.filter((one) => named.includes(one))) {
      if (await isLinked(space, name)) continue
      // The command has removed or replaced the link, and meant the file.
      await rm(path.join(space.folder, name), { recursive: true, force: true }).catch(
        logged('remove a scratch file'),
      )
      removed.push(name)
    }
    await adopt(scratch, [...fresh, ...removed])
    if (isRunning) for (const name of linked) space.links.add(name)
    else await removeLinks(space, linked)
  }
}
