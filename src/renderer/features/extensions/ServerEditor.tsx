import { type ReactNode, useState } from 'react'
import { useTranslation } from 'react-i18next'
import { z } from 'zod'
import { type McpServerView, type ServerForm, serverScopeSchema, serverTypeSchema } from '#contract/mcp'
import { hideSecrets } from '../../state/core/draft-secrets'
import { defineDrafts, useDraft } from '../../state/core/drafts'
import { useExtensionsChanger } from '../../state/core/extensions'
import { useQuery } from '../../state/core/query'
import { Button } from '../../ui/Button'
import { DraftNote } from '../../ui/DraftNote'
import { Fold } from '../../ui/Fold'
import { Form, TextInput } from '../../ui/Form'
import { Loaded } from '../../ui/Loaded'
import { InlineRefusal } from '../../ui/RefusalText'
import { Segments } from '../../ui/Segments'
import { Field, type FieldProps } from './Section'

const text = z.string().optional()
const servers = defineDrafts(
  'mcp-server',
  z.object({
    name: z.string(),
    scope: serverScopeSchema,
    type: serverTypeSchema,
    target: z.string(),
    /** Absent after a restart, when the saved variables or headers are shown again. */
    values: text,
    clientId: text,
    clientSecret: text,
    callbackPort: text,
    scopes: text,
  }),
  {
    withoutSecrets: (form) => ({
      ...form,
      target: hideSecrets(form.target),
      values: undefined,
      clientSecret: undefined,
    }),
  },
)

const BLANK: ServerForm = { name: '', scope: 'local', type: 'stdio', target: '', values: '' }

interface ServerEditorProps {
  root: string
  /** `null` for a new server. */
  server: McpServerView | null
  onDone: () => void
}

function ServerFields({ root, server, saved, onDone }: ServerEditorProps & { saved: ServerForm }): ReactNode {
  const { t } = useTranslation()
  const draft = useDraft(servers, [root, server?.name ?? ''], saved)
  const form = { ...draft.value, values: draft.value.values ?? saved.values }
  const [showsSignIn, setShowsSignIn] = useState(Boolean(form.clientId || form.scopes || form.callbackPort))
  const { change, refusal, isBusy } = useExtensionsChanger(root)
  const kind = form.type === 'stdio' ? 'program' : 'remote'
  const field = (
    name: Exclude<keyof ServerForm, 'scope' | 'type'>,
  ): Pick<FieldProps, 'value' | 'onChange'> => ({
    value: form[name] ?? '',
    onChange: (value) => draft.change({ [name]: value }),
  })

  async function save(): Promise<void> {
    const { ok } = await (server
      ? change('mcp.edit', { root, name: server.name, form })
      : change('mcp.add', { root, ...form }))
    if (!ok) return
    draft.discard()
    onDone()
  }

  return (
    <Form className="extension-form" onSubmit={save}>
      <Field
        label={t('agents.field.name')}
        placeholder={t('mcp.nameHint')}
        required
        autoFocus
        pattern={form.name === saved.name ? undefined : String.raw`[\w\-]{1,64}`}
        {...field('name')}
      />
      <Segments
        label={t('mcp.type')}
        value={form.type}
        options={[
          ['stdio', t('mcp.program.target')],
          ['http', 'HTTP'],
          ['sse', 'SSE'],
        ]}
        onChange={(type) => draft.change({ type })}
      />
      <Field
        label={t(`mcp.${kind}.target`)}
        placeholder={kind === 'program' ? 'npx -y some-server ~/notes' : 'https://example.com/mcp'}
        rows={kind === 'program' ? 2 : undefined}
        required
        {...field('target')}
      />
      <Field
        label={t(`mcp.${kind}.values`)}
        placeholder={kind === 'program' ? 'API_TOKEN=${MY_TOKEN}' : 'Authorization=Bearer ${MY_TOKEN}'}
        rows={3}
        {...field('values')}
        value={form.values}
      />
      <p className="field-hint">{t('mcp.valuesHint')}</p>
      {kind === 'remote' && (
        <Fold open={showsSignIn} onToggle={setShowsSignIn} summary={t('mcp.oauth.title')}>
          <div className="extension-form">
            <div className="extension-columns">
              <Field
                label={t('mcp.oauth.clientId')}
                required={Boolean(form.clientSecret)}
                {...field('clientId')}
              />
              <label className="field">
                {t('mcp.oauth.clientSecret')}
                <TextInput
                  type="password"
                  placeholder={saved.clientId ? t('mcp.oauth.unchanged') : undefined}
                  {...field('clientSecret')}
                />
              </label>
              <Field
                label={t('mcp.oauth.scopes')}
                placeholder={t('mcp.oauth.scopesHint')}
                {...field('scopes')}
              />
              <Field
                label={t('mcp.oauth.callbackPort')}
                placeholder={t('mcp.oauth.portHint')}
                pattern={String.raw`\d{1,5}`}
                {...field('callbackPort')}
              />
            </div>
            <p className="field-hint">{t('mcp.oauth.hint')}</p>
          </div>
        </Fold>
      )}
      {server?.editing === 'copy' ? (
        <p className="field-hint">{t('mcp.savedAsCopy', { file: server.origin.file })}</p>
      ) : (
        <Segments
          label={t('extensions.saveFor')}
          value={form.scope}
          options={serverScopeSchema.options.map((scope) => [scope, t(`extensions.scope.${scope}`)])}
          onChange={(scope) => draft.change({ scope })}
        />
      )}
      <InlineRefusal refusal={refusal} />
      <div className="actions actions-end">
        <DraftNote draft={draft} />
        <Button onClick={onDone}>{t('common.cancel')}</Button>
        <Button type="submit" variant="primary" disabled={draft.isOutdated || isBusy}>
          {t(server ? 'mcp.save' : 'mcp.add')}
        </Button>
      </div>
    </Form>
  )
}

export function ServerEditor(props: ServerEditorProps): ReactNode {
  const { root, server } = props
  const reply = useQuery('mcp.read', server && { root, name: server.name })
  if (!server) return <ServerFields {...props} saved={BLANK} />
  return <Loaded reply={reply}>{(saved) => <ServerFields {...props} saved={saved} />}</Loaded>
}
