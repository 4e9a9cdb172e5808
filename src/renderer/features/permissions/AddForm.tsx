import { type ComponentProps, type ReactNode, useState } from 'react'
import { useTranslation } from 'react-i18next'
import { type SaveScope, saveScopeSchema } from '#contract/permissions'
import { Button } from '../../ui/Button'
import { Form } from '../../ui/Form'
import { Select } from '../../ui/Select'

interface AddFormProps {
  /** The part of the catalogue that names the controls. */
  section: 'rules' | 'hosts' | 'folders'
  text: string
  setText: (update: (text: string) => string) => void
  input: Pick<ComponentProps<'input'>, 'placeholder' | 'autoFocus'>
  firstScope: SaveScope
  /** The button's label while the field is empty. Without it, the button is then disabled. */
  emptyAction?: string
  /** Resolves with whether the entry was added. */
  onAdd: (scope: SaveScope) => Promise<boolean>
  /** More controls, after the text field. */
  children?: ReactNode
}

/** The form that adds a rule, a host or a folder. */
export function AddForm(props: AddFormProps): ReactNode {
  const { section, text, setText, input, firstScope, emptyAction, onAdd, children } = props
  const { t } = useTranslation()
  const [scope, setScope] = useState(firstScope)
  const isEmpty = text.trim() === ''

  async function add(): Promise<void> {
    // Text that was typed while the entry was being saved stays.
    if (await onAdd(scope)) setText((now) => (now === text ? '' : now))
  }

  return (
    <Form className="setting-form" onSubmit={add}>
      <input
        className="input"
        aria-label={t(`${section}.new`)}
        spellCheck={false}
        value={text}
        onChange={({ target: { value } }) => setText(() => value)}
        {...input}
      />
      {children}
      <Select
        label={t(`${section}.scopeField`)}
        value={scope}
        options={saveScopeSchema.options.map((one) => [one, t(`scope.${one}`)])}
        onChange={setScope}
      />
      <Button type="submit" disabled={isEmpty && !emptyAction}>
        {(isEmpty && emptyAction) || t(`${section}.add`)}
      </Button>
    </Form>
  )
}
