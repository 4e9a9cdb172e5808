import { Globe, Plus } from 'lucide-react'
import { type ReactNode, useState } from 'react'
import { useTranslation } from 'react-i18next'
import { CHROME_SERVER, type McpServerView, type NewServer, serverScopeSchema } from '#contract/mcp'
import { type Changer, useQuery } from '../../state/core/query'
import { useExtensionsChanger, useExtensionsVersion } from '../../state/core/extensions'
import { Button } from '../../ui/Button'
import { useNow } from '../../ui/Time'
import { Fold } from '../../ui/Fold'
import { Form } from '../../ui/Form'
import { InlineRefusal } from '../../ui/RefusalText'
import { Output } from '../../ui/Output'
import { Segments } from '../../ui/Segments'
import { formatTokens } from '../../ui/format'
import { ExtensionRow, Field, Intro, List, RemoveButton } from './Section'

const BLANK: NewServer = { name: '', scope: 'local', type: 'stdio', target: '', values: '' }
const TONES = { connected: 'good', connecting: '', 'needs-login': 'needs-you', failed: 'bad' }
/** A server's log grows without any event. */
const LOG_POLL_MS = 2000

function ServerForm({ root, onDone }: { root: string; onDone: () => void }): ReactNode {
  const { t } = useTranslation()
  const [server, setServer] = useState(BLANK)
  const { change, refusal } = useExtensionsChanger(root)
  const set = (changed: Partial<NewServer>): void => setServer({ ...server, ...changed })
  const kind = server.type === 'stdio' ? 'program' : 'remote'
  async function save(): Promise<void> {
    if ((await change('mcp.add', { root, ...server })).ok) onDone()
  }
  return (
    <Form className="extension-form" data-unsaved={server !== BLANK} onSubmit={save}>
      <Field
        label={t('agents.field.name')}
        placeholder={t('mcp.nameHint')}
        required
        autoFocus
        pattern="[\w\-]{1,64}"
        value={server.name}
        onChange={(name) => set({ name })}
      />
      <Segments
        label={t('mcp.type')}
        value={server.type}
        options={[
          ['stdio', t('mcp.program.target')],
          ['http', 'HTTP'],
          ['sse', 'SSE'],
        ]}
        onChange={(type) => set({ type })}
      />
      <Field
        label={t(`mcp.${kind}.target`)}
        placeholder={kind === 'program' ? 'npx -y some-server' : 'https://example.com/mcp'}
        required
        value={server.target}
        onChange={(target) => set({ target })}
      />
      <Field
        label={t(`mcp.${kind}.values`)}
        placeholder={kind === 'program' ? 'API_TOKEN=${MY_TOKEN}' : 'Authorization=Bearer ${MY_TOKEN}'}
        rows={3}
        value={server.values}
        onChange={(values) => set({ values })}
      />
      <p className="field-hint">{t('mcp.valuesHint')}</p>
      <Segments
        label={t('extensions.saveFor')}
        value={server.scope}
        options={serverScopeSchema.options.map((scope) => [scope, t(`extensions.scope.${scope}`)])}
        onChange={(scope) => set({ scope })}
      />
      <InlineRefusal refusal={refusal} />
      <div className="actions">
        <Button onClick={onDone}>{t('common.cancel')}</Button>
        <Button type="submit" variant="primary">
          {t('mcp.add')}
        </Button>
      </div>
    </Form>
  )
}

function ServerRow({
  root,
  server,
  change,
}: { root: string; server: McpServerView } & Pick<Changer, 'change'>): ReactNode {
  const { t } = useTranslation()
  const [open, onToggle] = useState(false)
  const { name, origin, state, failure, tools, tokens, target, log, isLoggedIn } = server
  const actions = (
    <>
      {state === 'needs-login' && (
        <Button onClick={() => void change('mcp.login', { root, name })}>{t('mcp.signIn')}</Button>
      )}
      {isLoggedIn && (
        <Button variant="quiet" onClick={() => void change('mcp.logout', { root, name })}>
          {t('mcp.signOut')}
        </Button>
      )}
      <Button
        variant="quiet"
        disabled={state === 'connecting'}
        onClick={() => void change('mcp.reconnect', { root, name })}
      >
        {t('mcp.reconnect')}
      </Button>
      {serverScopeSchema.safeParse(origin.scope).success && (
        <RemoveButton name={name} onRemove={() => void change('mcp.remove', { root, name })} />
      )}
    </>
  )
  const cost = t('mcp.cost', {
    count: tools.length,
    names: formatTokens(tokens.names),
    definitions: formatTokens(tokens.definitions),
  })
  return (
    <ExtensionRow
      name={name}
      origin={origin}
      state={<span className={TONES[state]}>{t(`mcp.state.${state}`)}</span>}
      actions={actions}
    >
      <code className="truncate" title={target}>
        {target}
      </code>
      {failure && state === 'failed' && <p className="bad">{failure}</p>}
      {target === CHROME_SERVER.target && <p>{t('mcp.chromeNext')}</p>}
      <Fold open={open} onToggle={onToggle} summary={tools.length > 0 ? cost : t('mcp.log')}>
        {tools.length > 0 && <code>{tools.join(', ')}</code>}
        <Output tail text={log || t('mcp.noLog')} />
      </Fold>
    </ExtensionRow>
  )
}

export function Servers({ root }: { root: string }): ReactNode {
  const { t } = useTranslation()
  const reply = useQuery('mcp.list', { root }, `${useExtensionsVersion(root)} ${useNow(LOG_POLL_MS)}`)
  const [isAdding, setAdding] = useState(false)
  const { change, refusal } = useExtensionsChanger(root)
  if (isAdding) return <ServerForm root={root} onDone={() => setAdding(false)} />
  return (
    <>
      <Intro text={t('mcp.intro')}>
        {reply?.ok && !reply.value.items.some(({ name }) => name === CHROME_SERVER.name) && (
          <Button
            icon={Globe}
            title={t('mcp.chromeHint')}
            onClick={() => void change('mcp.add', { root, ...CHROME_SERVER })}
          >
            {t('mcp.chrome')}
          </Button>
        )}
        <Button icon={Plus} onClick={() => setAdding(true)}>
          {t('mcp.add')}
        </Button>
      </Intro>
      <InlineRefusal refusal={refusal} />
      <List root={root} reply={reply} empty={t('mcp.empty')}>
        {(server) => (
          <ServerRow
            key={`${server.name} ${server.origin.file}`}
            root={root}
            server={server}
            change={change}
          />
        )}
      </List>
    </>
  )
}
