// The quick part of an audit: what the work did to tests and checks, from the journal alone.
import { join } from 'node:path'
import { setImmediate } from 'node:timers/promises'
import type { Entry } from '#contract/entries'
import { logged } from '../../system/log'
import type { BlobStore } from '../../system/storage/blobs'
import { readVersion } from '../../system/storage/file-state'
import { type CheckEdit, INSTALLED, isManifest, mayBeCheckFile, readCheckEdit } from './check-files'
import { compareTests, readTestFile, type TestComparison, type TestFile } from './compare-tests'
import { belongsToTests, findLanguage, hasTestName } from './languages'
import { followCommands, type Line, type Reach } from './reach'
import {
  type ChangedFile,
  listChangedFiles,
  readAllVersions,
  readVersions,
  toText,
  type Versions,
} from './versions'

export interface WorkSource {
  root: string
  /** The whole log. */
  entries: readonly Entry[]
  blobs: BlobStore
}

export interface Work extends TestComparison {
  changed: ChangedFile[]
  /** Those of the changed files that concern tests or checks. */
  versions: Map<string, Versions>
  edits: CheckEdit[]
}

/** What the commands run now, and what they ran before the work. */
async function findReach(
  lines: readonly Line[],
  changed: readonly ChangedFile[],
  { root, blobs }: WorkSource,
): Promise<Reach> {
  const reach: Reach = { tasks: new Map(), scripts: new Set(), configs: new Set(), words: new Set() }
  const manifests = changed.map(({ path }) => path).filter(isManifest)
  const readNow = async (file: string): Promise<string | null> => {
    const version = await readVersion(join(root, file)).catch(logged("read a check's script"))
    return toText(version?.content) ?? null
  }
  const readOld = async (file: string): Promise<string | null> => {
    const found = changed.find(({ path }) => path === file)
    const versions = found && (await readVersions(found, blobs))
    return versions ? versions.before : readNow(file)
  }
  for (const read of [readOld, readNow]) await followCommands(lines, read, manifests, reach)
  return reach
}

export async function analyse(
  versions: readonly Versions[],
  reach: Reach,
): Promise<TestComparison & Pick<Work, 'edits'>> {
  const files: TestFile[] = []
  const edits: CheckEdit[] = []
  for (const version of versions) {
    // Reading hundreds of files at once would block the main thread.
    await setImmediate()
    const { path } = version
    const isRun = reach.scripts.has(path)
    const file = INSTALLED.test(path) ? undefined : readTestFile(version, isRun)
    const tests = [...(file?.oldTests ?? []), ...(file?.newTests ?? [])]
    // `node test.js` runs a test, whose expectations may change. `sh test.sh` may as well be what runs the tests.
    const isOnlyTest =
      isRun &&
      (tests.some(({ title }) => title) ||
        (hasTestName(path) && /\.(?!\w*sh$)\w+$/.test(path) && tests.length > 0))
    const edit = isOnlyTest ? undefined : readCheckEdit(version, reach)
    if (edit) edits.push(edit)
    if (file && (!edit || edit.kind === 'config' || hasTestName(path))) files.push(file)
  }
  return { ...compareTests(files), edits }
}

/** Reads the work from the log entry at `position` on. `instead` has versions to use in place of the journal's. */
export async function readWork(
  source: WorkSource,
  position: number,
  lines: readonly Line[],
  instead: readonly Versions[] = [],
): Promise<Work> {
  const changed = listChangedFiles(source.entries, position, source.root)
  const reach = await findReach(changed.length > 0 ? lines : [], changed, source)
  const isRelevant = ({ path }: ChangedFile): boolean =>
    mayBeCheckFile(path, reach) ||
    (!INSTALLED.test(path) && (belongsToTests(path) || findLanguage(path)?.isInline === true))
  const read = await readAllVersions(changed.filter(isRelevant), source.blobs)
  const versions = new Map([...read, ...instead].map((version) => [version.path, version]))
  return { changed, versions, ...(await analyse([...versions.values()], reach)) }
}

/** A runner may make a test of each fixture, so a deleted one is put back like a test. */
export function listDeletedFixtures({ files }: Work): string[] {
  const kept = new Set(files.map(({ after }) => after))
  return files.flatMap(({ path, before, after, oldTests }) =>
    after === null && oldTests.length === 0 && !kept.has(before) ? path : [],
  )
}

/** The files in which the work may have made a check easier to pass. A runner may not find a test that has moved. */
export function listWeakenedFiles(work: Work): string[] {
  return [
    ...work.fates.flatMap(({ before, after, weakening }) =>
      weakening || before.path !== after?.path ? before.path : [],
    ),
    ...work.edits.flatMap(({ path, mayWeaken }) => (mayWeaken ? path : [])),
    ...listDeletedFixtures(work),
  ]
}
