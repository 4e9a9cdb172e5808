import { domainToASCII } from 'node:url'
import type { Mode, Rule, RuleList } from '#contract/permissions'
import { bareRule, specifiers } from './tool-rules'
import { matchesWildcards } from './wildcards'

function splitLabels(name: string): string[] {
  return name
    .toLowerCase()
    .replace(/\.$/, '')
    .split('.')
    .map((label) => (/\P{ASCII}/u.test(label) ? domainToASCII(label) || label : label))
}

/** `*` is every host, and `*.a.dev` every subdomain. Any other `*` stays within one label. */
export function allowsDomain(host: string, patterns: readonly string[]): boolean {
  const labels = splitLabels(host)
  return patterns.some((pattern) => {
    const wanted = splitLabels(pattern)
    const extra = labels.length - wanted.length
    if (extra < 0 || (extra > 0 && wanted[0] !== '*')) return false
    return wanted.every((label, index) => matchesWildcards(label, labels[index + extra] ?? ''))
  })
}

/** The hosts that the `WebFetch(domain:…)` rules of one list name. */
export function domainPatterns(rules: readonly Rule[], list: RuleList): string[] {
  return specifiers(rules, list, 'WebFetch').flatMap(
    ({ specifier }) =>
      /^domain:\s*(.+)$/i.exec(specifier)?.[1] ??
      // A restriction that gives an address, or leaves out `domain:`, applies to that host.
      (list === 'allow' ? null : parseHostPattern(specifier.replace(/^url:\s*/i, ''))) ??
      [],
  )
}

/** The list of the strongest rule on a host. */
export function ruleOnHost(host: string, rules: readonly Rule[], mode: Mode): RuleList | null {
  const covers = (list: RuleList): boolean =>
    bareRule(rules, list, 'WebFetch') !== undefined || allowsDomain(host, domainPatterns(rules, list))
  return (['deny', 'ask', 'allow'] as const).find(covers) ?? (mode === 'bypassPermissions' ? 'allow' : null)
}

const isIpv6 = (text: string): boolean => text.includes(':') && URL.canParse(`http://[${text}]`)

/** Turns a typed name, pattern or address into an entry for the host lists. Only local names keep a port. */
export function parseHostPattern(typed: string): string | null {
  const [, name = '', port] = isIpv6(typed)
    ? ['', typed]
    : (/^(?:\w+:\/\/)?(?:[^/@]*@)?\[?([^/]*?)\]?(?<!:)(:\d+)?(?:\/.*)?$/.exec(typed.trim()) ?? [])
  const host = splitLabels(name).join('.')
  if (!/^[\w*-]+(\.[\w*-]+)*$/.test(host) && !isIpv6(host)) return null
  return port && /^((.+\.)?localhost|127\.[\d.]+)$/.test(host) ? host + port : host
}
