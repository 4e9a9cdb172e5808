import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import { useExtensionsVersion } from '../../state/core/extensions'
import { useQuery } from '../../state/core/query'
import { findIgnoredFields, isIgnoredField, Unsupported, withoutProblems } from './Notes'
import { Description, ExtensionRow, Intro, List } from './Section'

export function Skills({ root }: { root: string }): ReactNode {
  const { t } = useTranslation()
  const reply = useQuery('skills.list', { root }, useExtensionsVersion(root))
  return (
    <>
      <Intro text={t('skills.intro')} />
      <List root={root} reply={withoutProblems(reply, isIgnoredField)}>
        {({ name, origin, description, isForModel, isForUser }) => (
          <ExtensionRow
            key={name}
            name={`/${name}`}
            origin={origin}
            state={isForModel ? !isForUser && t('skills.agentOnly') : t('skills.userOnly')}
          >
            <Description name={name} origin={origin} text={description} />
            <Unsupported fields={findIgnoredFields(reply, origin.file)} />
          </ExtensionRow>
        )}
      </List>
    </>
  )
}
