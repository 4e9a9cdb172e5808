import { CATEGORY_NAMES } from '#contract/context'

export const contextEn = {
  context: {
    title: 'Context',
    meter: '{{percent}}% of context',
    meterTokens: '{{tokens}} in context',
    used: '{{used}} tokens',
    usedOf: '{{used}} of {{window}} tokens',
    compactsAt: 'Compacts by itself at {{tokens}}.',
    notAutomatic: 'Automatic compaction is off (DISABLE_AUTO_COMPACT).',
    unknownWindow:
      'The size of this model’s window is unknown. Set it in Settings, or Coppice learns it when it fills.',
    contents: 'What fills the context',
    category: CATEGORY_NAMES,
    compact: 'Compact',
    compacting: 'Compacting…',
    cleared: 'Cleared old tool output',
    summarised: 'Summarised the conversation',
    shortened: 'Shortened the conversation, since the model wrote no summary',
    sizes: '{{before}} → {{after}} tokens',
    largest: 'Largest results',
    drop: 'Drop',
    dropHint: 'The model no longer gets this result. You can still read it in the conversation.',
    pinned: 'Pinned messages',
    pin: 'Pin',
    unpin: 'Unpin',
    pinHint: 'Pin a message in the conversation, and the model keeps it word for word.',
    summary: 'Summary',
    edit: 'Edit',
    emptyTitle: 'Nothing in the context yet',
    emptyBody: 'After your first message, this shows what the model is sent.',
  },
}
