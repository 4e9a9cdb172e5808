import type { ExtensionProblem } from '#contract/extensions'

function causeOf({ kind, detail }: ExtensionProblem): string {
  switch (kind) {
    case 'unreadable':
      return `it could not be read (${detail}).`
    case 'syntax':
      return `it could not be understood (${detail}). Mend it and save it.`
    case 'missing':
      return `it has no ${detail}. Add that field.`
    case 'value':
      return `${detail} has a value that cannot be used. Correct it.`
    case 'unsupported':
      return `Coppice does not support ${detail}, so that is left out.`
    case 'forbidden':
      return `the settings rule out ${detail}.`
    case 'untrusted':
      return `${detail || 'it'} is not trusted yet. Trust it in the window, or pass --trust.`
  }
}

/** For the command line and the model. */
export function extensionProblemText(problem: ExtensionProblem): string {
  return `${problem.file}: ${causeOf(problem)}`
}
