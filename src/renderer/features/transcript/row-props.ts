import type { Row } from '#contract/transcript'
import type { SessionRef } from '../../state/session/sessions'

/** What the component for one kind of row gets. */
export interface RowProps<Kind extends Row['kind'] = Row['kind']> {
  id: string
  session: SessionRef
  row: Extract<Row, { kind: Kind }>
}
