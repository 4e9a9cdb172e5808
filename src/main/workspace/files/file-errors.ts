import { errorCode } from '../../system/errors'

const NO_PERMISSION = 'permission was denied. Tell the user, who can change its owner or permissions.'
const NO_SPACE = 'the disk or quota is full. Ask the user to free some space, then try again.'
const FILE_AS_FOLDER = 'a file is in the way of that path. Check each part of it with LS.'

const CAUSES: Record<string, string> = {
  EACCES: NO_PERMISSION,
  EPERM: NO_PERMISSION,
  ENOSPC: NO_SPACE,
  EDQUOT: NO_SPACE,
  ENOTDIR: FILE_AS_FOLDER,
  EEXIST: FILE_AS_FOLDER,
  EISDIR: 'it is a folder. Name a file, or list it with LS.',
  ENOENT: 'it does not exist. Find the right path with Glob or LS.',
  EROFS: 'the file system is read-only. Choose another place, or tell the user.',
  EBUSY: 'another program has it locked. Ask the user to close that program, then try again.',
  ETXTBSY: 'it is a running program. Stop it, then try again.',
  ELOOP: 'its symbolic links form a loop. Look at them with LS.',
  ENAMETOOLONG: 'the name is too long. Use a shorter one.',
  EMFILE: 'too many files are open. Try again.',
}

/** Rewords a system error as a cause and a next step. Other errors pass unchanged. */
export async function explainFileError<Value>(action: string, operation: Promise<Value>): Promise<Value> {
  try {
    return await operation
  } catch (error) {
    const code = errorCode(error)
    if (code === undefined || !/^E[A-Z0-9]+$/.test(code)) throw error
    const cause = CAUSES[code] ?? 'the system reported an error. Try once more, then tell the user.'
    throw new Error(`Cannot ${action} (${code}): ${cause}`, { cause: error })
  }
}
