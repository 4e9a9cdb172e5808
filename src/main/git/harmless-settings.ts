/** What everyday git commands write. A key is spelled without its subsection. */
const HARMLESS = new RegExp(
  `^(${[
    'core\\.(filemode|ignorecase|precomposeunicode|symlinks|autocrlf|safecrlf|eol|quotepath|whitespace)',
    'remote\\.(url|pushurl|fetch|tagopt|prune|promisor|partialclonefilter|pushdefault)',
    'branch\\.(?!mergeoptions$)[\\w-]+',
    'submodule\\.(url|active|branch)',
    'user\\.(name|email)',
    'lfs\\.(repositoryformatversion|access|locksverify)',
    '(advice|color|rerere)\\.[\\w-]+',
    'rebase\\.auto(stash|squash)',
    '(init\\.defaultbranch|pull\\.(rebase|ff)|merge\\.(ff|conflictstyle)|fetch\\.prune|push\\.autosetupremote)',
  ].join('|')})$`,
  'i',
)

/** Whether a setting with these values cannot make git run a program or look for its data elsewhere. */
export function isHarmlessSetting(key: string, values: readonly string[]): boolean {
  // An address such as `ext::…` names a program.
  return (
    HARMLESS.test(key.replace(/\..*\./s, '.')) &&
    !values.some((value) => /^[\s"]*(-|[\w"+.-]+:"*:)/.test(value))
  )
}
