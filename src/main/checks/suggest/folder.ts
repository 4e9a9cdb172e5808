import { readdir } from 'node:fs/promises'
import path from 'node:path'
import { parse } from 'jsonc-parser'
import { readSettingsFile } from '../../settings/settings-file'
import { logged, loggedUnlessMissing } from '../../system/log'

/** A command that one of the project's files suggests. */
export interface Candidate {
  command: string
  file: string
  /** `all` is a task such as `check`, which may do anything. */
  kind: 'tests' | 'types' | 'lint' | 'format' | 'all' | 'build'
  /** Another candidate runs this one too. */
  isCovered?: boolean
}

/** One folder's files, by name. A file that cannot be read counts as empty. */
export class Folder {
  private constructor(
    readonly path: string,
    readonly names: readonly string[],
  ) {}

  static async open(folder: string): Promise<Folder> {
    const names = await readdir(folder).catch(loggedUnlessMissing('list a folder for its checks'))
    return new Folder(folder, names?.sort() ?? [])
  }

  /** The first of these names that is in the folder. */
  find(...wanted: (string | RegExp)[]): string | undefined {
    return wanted.flatMap((one) =>
      this.names.filter((name) => (typeof one === 'string' ? name === one : one.test(name))),
    )[0]
  }

  child(name: string): Promise<Folder> {
    return Folder.open(path.join(this.path, name))
  }

  /** With `\n` at the ends of lines. */
  async read(name: string | undefined): Promise<string> {
    if (!name) return ''
    const file = await readSettingsFile(path.join(this.path, name)).catch(
      logged('read a file for its checks'),
    )
    return file?.text.replace(/\r\n?/g, '\n') ?? ''
  }

  /** For the formats in which `#` starts a comment. */
  async readWithoutComments(name: string | undefined): Promise<string> {
    return (await this.read(name)).replace(/(^|[ \t])#.*$/gm, '$1')
  }

  /** Comments and trailing commas are allowed. */
  async readJson(name: string | undefined): Promise<unknown> {
    return parse(await this.read(name))
  }
}
