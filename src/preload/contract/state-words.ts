import type { Language } from './app-state'
import type { WorkState } from './inbox'

/** The window's catalogues and the system's notifications share these. */
export const STATE_WORDS = {
  en: {
    'needs-approval': 'Needs your approval',
    'needs-answer': 'Needs your answer',
    'needs-acceptance': 'Needs your decision',
    paused: 'Paused',
    interrupted: 'Interrupted',
    'turn-failed': 'Failed with an error',
    'checks-failed': 'Checks failed',
    'goal-not-met': 'Goal not met',
    'fails-together': 'Fails when merged',
    unchecked: 'Not checked',
    'could-not-check': 'Could not be checked',
    flaky: 'Flaky check',
    stale: 'Changed since the checks',
    proved: 'Proved',
    working: 'Working',
    verifying: 'Comparing files',
    replied: 'Finished',
  },
  zh: {
    'needs-approval': '等待你批准',
    'needs-answer': '等待你回答',
    'needs-acceptance': '需要你决定',
    paused: '已暂停',
    interrupted: '已中断',
    'turn-failed': '出错，无法继续',
    'checks-failed': '检查未通过',
    'goal-not-met': '目标未达成',
    'fails-together': '合并后未通过',
    unchecked: '未检查',
    'could-not-check': '无法检查',
    flaky: '检查结果不稳定',
    stale: '检查后文件有改动',
    proved: '已验证',
    working: '正在处理',
    verifying: '正在比对文件',
    replied: '已完成',
  },
} satisfies Record<Language, Record<WorkState, string>>
