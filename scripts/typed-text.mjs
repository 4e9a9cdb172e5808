// A lint rule: what a user types lives in a draft (src/renderer/state/core/drafts.ts), which outlasts its form.
const FIELDS = /^(input|textarea|TextInput|\w*Field|Monaco(Editor|Review)|ConflictEditor)$/
/** These take no text, or only the words of a search. */
const EXEMPT_TYPES = ['range', 'file', 'search']
const ADVICE =
  'is lost when the form closes. Use useDraft from state/core/drafts.ts, or type="search" for a search box.'

function findVariable(scope, name) {
  return scope && (scope.set.get(name) ?? findVariable(scope.upper, name))
}

const drafts = {
  create(context) {
    /** Whether an expression gives a value of `useState`, or a part of one. */
    function isState(node) {
      switch (node?.type) {
        case 'CallExpression':
          return node.callee.name === 'useState'
        case 'MemberExpression':
          return isState(node.object)
        case 'ChainExpression':
        case 'JSXExpressionContainer':
          return isState(node.expression)
        case 'LogicalExpression':
          return isState(node.left)
        case 'Identifier': {
          const declared = findVariable(context.sourceCode.getScope(node), node.name)?.defs[0]?.node
          return declared?.type === 'VariableDeclarator' && isState(declared.init)
        }
        default:
          return false
      }
    }
    return {
      JSXOpeningElement(node) {
        const { name } = node.name
        if (!FIELDS.test(name)) return
        const find = (wanted) => node.attributes.find((attribute) => attribute.name?.name === wanted)
        if (EXEMPT_TYPES.includes(find('type')?.value?.value) || find('checked')) return
        const value = find('value') ?? find('text')
        const hasSpread = node.attributes.some(({ type }) => type === 'JSXSpreadAttribute')
        if (isState(value?.value)) context.report({ node, message: `Text in useState ${ADVICE}` })
        else if (find('defaultValue') || (!value && !hasSpread && /^(input|textarea|TextInput)$/.test(name)))
          context.report({ node, message: `Text in a field without a value ${ADVICE}` })
      },
    }
  },
}

export default { meta: { name: 'typed-text' }, rules: { drafts } }
