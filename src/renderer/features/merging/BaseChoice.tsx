import { type ReactNode, useState } from 'react'
import { useTranslation } from 'react-i18next'
import { actOnMerge } from '../../state/worktrees/landing'
import { closeOverlay } from '../../state/core/view'
import { Button } from '../../ui/Button'
import { Select } from '../../ui/Select'
import type { Attempts } from './attempts'
import { Outcome } from './Outcome'

interface BaseChoiceProps {
  root: string
  branches: string[]
  attempts: Attempts
}

export function BaseChoice({ root, branches, attempts }: BaseChoiceProps): ReactNode {
  const { t } = useTranslation()
  const [chosen, setChosen] = useState<string>()
  const base = branches.find((branch) => branch === chosen) ?? branches[0]
  return (
    <>
      <p>{t(base ? 'merge.base.choose' : 'merge.base.noBranch')}</p>
      {base && (
        <Select
          label={t('merge.base.label')}
          value={base}
          options={branches.map((branch) => [branch, branch])}
          onChange={setChosen}
        />
      )}
      <Outcome ended={attempts.ended} base="" />
      <fieldset className="actions actions-end" disabled={attempts.isBusy}>
        <Button onClick={closeOverlay}>{t('common.cancel')}</Button>
        {base && (
          <Button
            variant="primary"
            onClick={() => attempts.make(actOnMerge('merge.setBase', { root, base }))}
          >
            {t('merge.base.use')}
          </Button>
        )}
      </fieldset>
    </>
  )
}
