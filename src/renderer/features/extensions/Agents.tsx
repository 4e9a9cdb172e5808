import { Plus } from 'lucide-react'
import { type ReactNode, useState } from 'react'
import { useTranslation } from 'react-i18next'
import { z } from 'zod'
import type { AgentForm, AgentView } from '#contract/extensions'
import { defineDrafts, useDraft } from '../../state/core/drafts'
import { useExtensionsChanger, useExtensionsVersion } from '../../state/core/extensions'
import { useQuery } from '../../state/core/query'
import { Button } from '../../ui/Button'
import { DraftNote } from '../../ui/DraftNote'
import { Form } from '../../ui/Form'
import { InlineRefusal } from '../../ui/RefusalText'
import { Segments } from '../../ui/Segments'
import { findIgnoredFields, isIgnoredField, Unsupported, withoutProblems } from './Notes'
import { Description, ExtensionRow, Field, type FieldProps, Intro, List, RemoveButton } from './Section'

const BLANK: AgentForm = { name: '', description: '', tools: '', model: '', prompt: '' }
const text = z.string()
const drafts = defineDrafts(
  'subagent',
  z.object({ name: text, description: text, tools: text, model: text, prompt: text }),
)

function AgentEditor({
  root,
  agent,
  onDone,
}: {
  root: string
  agent: AgentView | null
  onDone: () => void
}): ReactNode {
  const { t } = useTranslation()
  const { name, description, tools, model, prompt } = agent ?? BLANK
  const draft = useDraft(drafts, agent?.origin.file ?? root, { name, description, tools, model, prompt })
  const form = draft.value
  const [scope, setScope] = useState<'project' | 'user'>('project')
  const { change, refusal } = useExtensionsChanger(root)
  const field = (key: keyof AgentForm): FieldProps => ({
    label: t(`agents.field.${key}`),
    placeholder: t(`agents.hint.${key}`),
    value: form[key],
    onChange: (value) => draft.change({ [key]: value }),
  })
  async function save(): Promise<void> {
    if (!(await change('agents.save', { root, form, scope, file: agent?.origin.file ?? undefined })).ok)
      return
    draft.discard()
    onDone()
  }
  return (
    <Form className="extension-form" onSubmit={save}>
      <div className="extension-columns">
        <Field {...field('name')} required autoFocus pattern="[a-z0-9][a-z0-9\-]{0,63}" />
        <Field {...field('model')} />
      </div>
      <Field {...field('description')} required />
      <Field {...field('tools')} />
      <Field {...field('prompt')} required rows={5} />
      {!agent && (
        <Segments
          label={t('extensions.saveFor')}
          value={scope}
          options={[
            ['project', t('extensions.scope.project')],
            ['user', t('extensions.scope.user')],
          ]}
          onChange={setScope}
        />
      )}
      <InlineRefusal refusal={refusal} />
      <div className="actions actions-end">
        <DraftNote draft={draft} />
        <Button onClick={onDone}>{t('common.cancel')}</Button>
        <Button type="submit" variant="primary" disabled={draft.isOutdated}>
          {t('agents.save')}
        </Button>
      </div>
    </Form>
  )
}

export function Agents({ root }: { root: string }): ReactNode {
  const { t } = useTranslation()
  const reply = useQuery('agents.list', { root }, useExtensionsVersion(root))
  const [editing, setEditing] = useState<AgentView | 'new' | null>(null)
  const { change, refusal } = useExtensionsChanger(root)
  if (editing)
    return (
      <AgentEditor root={root} agent={editing === 'new' ? null : editing} onDone={() => setEditing(null)} />
    )
  return (
    <>
      <Intro text={t('agents.intro')}>
        <Button icon={Plus} onClick={() => setEditing('new')}>
          {t('agents.new')}
        </Button>
      </Intro>
      <InlineRefusal refusal={refusal} />
      <List root={root} reply={withoutProblems(reply, isIgnoredField)}>
        {(agent) => {
          const { name, origin, model, description } = agent
          const file = origin.scope === 'project' || origin.scope === 'user' ? origin.file : null
          const actions = file && (
            <>
              <Button variant="quiet" aria-description={name} onClick={() => setEditing(agent)}>
                {t('memory.edit')}
              </Button>
              <RemoveButton name={name} onRemove={() => void change('agents.delete', { root, file })} />
            </>
          )
          return (
            <ExtensionRow key={name} name={name} origin={origin} state={model} actions={actions}>
              <Description name={name} origin={origin} text={description} />
              <Unsupported fields={findIgnoredFields(reply, origin.file)} />
            </ExtensionRow>
          )
        }}
      </List>
    </>
  )
}
