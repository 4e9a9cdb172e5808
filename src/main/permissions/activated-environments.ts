import path from 'node:path'
import { isInside } from '../system/fs/paths'
import type { CarriedState } from './effects'
import type { Disk, Policy } from './policy'

/** What activating a venv, a conda environment or an nvm version sets, and which names no code to load. */
const LABELS =
  /^(VIRTUAL_ENV(_PROMPT|_DISABLE_PROMPT)?|CONDA_(PREFIX(_\d+)?|DEFAULT_ENV|SHLVL|PROMPT_MODIFIER)|NVM_(BIN|INC|CD_FLAGS)|MANPATH|XML_CATALOG_FILES|GSETTINGS_SCHEMA_DIR(_CONDA_BACKUP)?)$/
const INSTALLED_PATHS = /^(CONDA_(PYTHON_)?EXE|MAMBA_(EXE|ROOT_PREFIX)|NVM_DIR)$/
const EMPTIED = /^(PYTHONHOME|_CE_(M|CONDA))$/
/** An environment exists to replace these. */
const ENVIRONMENT_PROGRAMS =
  /^((python|pip|pydoc)[\d.]*|py\.?test|tox|nox|coverage|black|isort|ruff|flake8|pylint|mypy|pyright|uv|poetry|pre-commit|sphinx-\w+|mkdocs|django-admin|flask|gunicorn|uvicorn|alembic|ipython|jupyter|conda|mamba|node|np[mx]|corepack|yarn|pnpm)$/

const entriesOf = (searchPath: string): string[] => searchPath.split(':')

function addedFolders({ variables, originalSearchPath }: CarriedState): string[] {
  const carried = variables.get('PATH')
  if (carried === undefined) return []
  const original = entriesOf(originalSearchPath)
  return entriesOf(carried ?? '').filter((folder) => !original.includes(folder))
}

/** Whether a real path is one where the user installs programs, and no sandboxed command can write. */
function isInstalled(file: string, { root, folders, userHome }: Policy): boolean {
  const isWritable =
    [root, ...folders].some((area) => isInside(area, file)) || /\/(\.cache|Caches|\.npm)\//.test(file)
  return !isWritable && [userHome, '/usr', '/opt', '/nix', '/Library'].some((area) => isInside(area, file))
}

async function isEnvironmentFolder(folder: string, policy: Policy, disk: Disk): Promise<boolean> {
  if (!path.isAbsolute(folder)) return false
  const real = await disk.realPath(folder)
  if (/\/(versions\/node\/v[\d.]+\/bin|condabin)$/.test(real)) return isInstalled(real, policy)
  const beside = path.basename(real) === 'bin' ? await disk.list(path.dirname(real)) : null
  return beside?.some((name) => name === 'pyvenv.cfg' || name === 'conda-meta') ?? false
}

/** The carried variables that come from activating an environment that really is on the disk. */
export async function activatedVariables(state: CarriedState, policy: Policy, disk: Disk): Promise<string[]> {
  const names: string[] = []
  for (const [name, value] of state.variables) {
    const isActivated =
      name === 'PATH'
        ? (
            await Promise.all(addedFolders(state).map((folder) => isEnvironmentFolder(folder, policy, disk)))
          ).every(Boolean)
        : LABELS.test(name) ||
          (EMPTIED.test(name) && !value) ||
          (INSTALLED_PATHS.test(name) &&
            !!value &&
            path.isAbsolute(value) &&
            isInstalled(await disk.realPath(value), policy))
    if (isActivated) names.push(name)
  }
  return names
}

async function filesNamed(program: string, folders: readonly string[], disk: Disk): Promise<string[]> {
  const found = folders
    .filter((folder) => path.isAbsolute(folder))
    .map(async (folder) =>
      (await disk.list(folder))?.some((name) => name.toLowerCase() === program.toLowerCase())
        ? [path.join(folder, program)]
        : [],
    )
  return (await Promise.all(found)).flat()
}

/** The programs of this name that a carried search path has added. */
export function providers(program: string, state: CarriedState, disk: Disk): Promise<string[]> {
  return filesNamed(program, addedFolders(state), disk)
}

/** Whether an environment takes the place of an installed program that is not its business, such as `git`. */
export async function replacesProgram(program: string, state: CarriedState, disk: Disk): Promise<boolean> {
  if (ENVIRONMENT_PROGRAMS.test(program) || (await providers(program, state, disk)).length === 0) return false
  return (await filesNamed(program, entriesOf(state.originalSearchPath), disk)).length > 0
}
