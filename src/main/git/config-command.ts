import { type GitConfig, parseConfigList } from './config-file'
import type { Git } from './git'
import { readText, runGit } from './runner'

const KEY_NOT_FOUND = 5

/** The settings that apply in git's folder. */
export async function listConfig(git: Git): Promise<GitConfig> {
  return parseConfigList(await readText(git, ['config', '--list', '-z']))
}

/** The settings in the text of one configuration file, without the files that it includes. */
export async function parseConfig(git: Git, input: Buffer): Promise<GitConfig> {
  return parseConfigList(await readText(git, ['config', '--file', '-', '--list', '-z'], { input }))
}

/** Replaces all values of a key in a configuration file. With no values, the key is removed. */
export async function setConfigValues(
  git: Git,
  file: string,
  key: string,
  values: readonly string[],
): Promise<void> {
  const edit = (...args: string[]): Promise<unknown> =>
    runGit(git, ['config', '--file', file, ...args], { expected: [KEY_NOT_FOUND] })
  const [first, ...others] = values
  await (first === undefined ? edit('--unset-all', '--', key) : edit('--replace-all', '--', key, first))
  for (const value of others) await edit('--add', '--', key, value)
}
