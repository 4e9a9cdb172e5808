import './settings-problems.css'
import { TriangleAlert } from 'lucide-react'
import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import type { SettingsProblem } from '#contract/permissions'
import { usePermissionsView } from '../../state/core/permissions'
import { ExactText } from '../../ui/ExactText'
import { relativeTo } from '../../ui/paths'
import { withSpace } from '../../ui/format'

const MAX_DETAIL_CHARACTERS = 200

/** By the names that jsonc-parser gives its errors. */
const SYNTAX_CAUSES = {
  InvalidSymbol: 'symbol',
  InvalidNumberFormat: 'number',
  UnexpectedEndOfNumber: 'number',
  PropertyNameExpected: 'name',
  ValueExpected: 'value',
  ColonExpected: 'colon',
  CommaExpected: 'comma',
  CloseBraceExpected: 'brace',
  CloseBracketExpected: 'bracket',
  EndOfFileExpected: 'end',
  UnexpectedEndOfComment: 'comment',
  UnexpectedEndOfString: 'string',
  InvalidCharacter: 'string',
  InvalidUnicode: 'escape',
  InvalidEscapeCharacter: 'escape',
} as const
const causesByCode = new Map(Object.entries(SYNTAX_CAUSES))

function Cause({ kind, detail }: SettingsProblem): ReactNode {
  const { t } = useTranslation()
  const known = kind === 'syntax' && causesByCode.get(detail)
  if (known) return t(`settingsProblem.syntax.${known}`)
  return (
    <>
      {withSpace(t(`settingsProblem.kind.${kind}`))}
      <ExactText text={detail.slice(0, MAX_DETAIL_CHARACTERS)} />
    </>
  )
}

export function SettingsProblems({
  problems,
  root,
}: {
  problems: SettingsProblem[]
  root: string
}): ReactNode {
  const { t } = useTranslation()
  if (problems.length === 0) return null
  const effect = problems.some((problem) => problem.isBlocking) ? 'blocking' : 'skipped'
  return (
    <div className={`settings-problems settings-${effect}`} role="alert" tabIndex={0}>
      <TriangleAlert size={15} aria-hidden />
      <div>
        <p>
          <strong>{t(`settingsProblem.${effect}.title`)}</strong> {t(`settingsProblem.${effect}.meaning`)}
        </p>
        <ul>
          {problems.map((problem, index) => (
            <li key={index}>
              <span title={problem.file}>
                <ExactText text={relativeTo(root, problem.file)} />
              </span>
              {problem.line === null
                ? t('settingsProblem.noLine')
                : t('settingsProblem.line', { line: problem.line })}
              <Cause {...problem} />
            </li>
          ))}
        </ul>
      </div>
    </div>
  )
}

/** Only what changes how the session behaves. `/permissions` lists the rest. */
export function BrokenSettingsBanner({ root }: { root: string }): ReactNode {
  const problems = usePermissionsView()?.problems ?? []
  return <SettingsProblems problems={problems.filter((problem) => problem.isBlocking)} root={root} />
}
