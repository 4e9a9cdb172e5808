import { CircleAlert, Info } from 'lucide-react'
import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import type { CommandReply } from '#contract/commands'
import type { ExtensionProblem, Listing } from '#contract/extensions'
import { useExtensionsVersion } from '../../state/core/extensions'
import { useQuery } from '../../state/core/query'
import { Loaded } from '../../ui/Loaded'
import { relativeTo } from '../../ui/paths'

type Listed<Item> = CommandReply<Listing<Item>> | null

/** For a list whose rows show some problems themselves. */
export function withoutProblems<Item>(
  reply: Listed<Item>,
  isOnRow: (problem: ExtensionProblem, items: Item[]) => boolean,
): Listed<Item> {
  if (!reply?.ok) return reply
  const { items, problems } = reply.value
  return { ...reply, value: { items, problems: problems.filter((problem) => !isOnRow(problem, items)) } }
}

export function isIgnoredField({ kind }: ExtensionProblem): boolean {
  return kind === 'ignored'
}

export function findIgnoredFields(reply: Listed<unknown>, file: string | null): string[] {
  const problems = reply?.ok ? reply.value.problems : []
  return problems.filter((one) => isIgnoredField(one) && one.file === file).map(({ detail }) => detail)
}

/** What an extension has that Coppice does not act on. */
export function Unsupported({ fields }: { fields: readonly string[] }): ReactNode {
  const { t } = useTranslation()
  if (fields.length === 0) return null
  return (
    <p className="extension-note">
      <Info size={13} aria-hidden />
      <span>{t('extensions.problem.ignored', { detail: [...new Set(fields)].join(' · ') })}</span>
    </p>
  )
}

/** All that is wrong with one plugin, whose files are in `folder`. */
export function PluginNotes({
  folder,
  problems,
}: {
  folder: string
  problems: ExtensionProblem[]
}): ReactNode {
  const { t } = useTranslation()
  return (
    <>
      {problems
        .filter((problem) => !isIgnoredField(problem))
        .map(({ file, kind, detail }, index) => (
          <p key={index} className="extension-note">
            <CircleAlert className="bad" size={13} aria-hidden />
            <span>
              {folder && file !== folder && <code>{relativeTo(folder, file)}: </code>}
              {t(`extensions.problem.${kind}`, { detail })}
            </span>
          </p>
        ))}
      <Unsupported fields={problems.filter(isIgnoredField).map(({ detail }) => detail)} />
    </>
  )
}

export function IgnoredKeys({ root }: { root: string }): ReactNode {
  const { t } = useTranslation()
  const reply = useQuery('doctor.ignoredKeys', { root }, useExtensionsVersion(root))
  return (
    <Loaded reply={reply}>
      {(files) =>
        files.length === 0 ? (
          <p className="small-print muted">{t('extensions.noIgnoredKeys')}</p>
        ) : (
          <ul className="extension-list">
            {files.map(({ file, keys }) => (
              <li key={file} className="extension-detail small-print muted">
                <code>{relativeTo(root, file)}</code>
                <Unsupported fields={keys} />
              </li>
            ))}
          </ul>
        )
      }
    </Loaded>
  )
}
